//! How much memory there is, and large allocations that may fail.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Stopped;

/// The bytes that this process can still get, container limits included, if the system says.
pub fn available() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own_limits = sysinfo::get_current_pid().ok().and_then(|pid| {
        let nothing = ProcessRefreshKind::nothing();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        system.process(pid)?.cgroup_limits()
    });
    // A control group's `free_memory` counts the file cache as used, though it would be given up.
    let in_container = own_limits.map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let on_machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    on_machine.into_iter().chain(in_container).min()
}

/// Zeroed numbers that start on a cache line. A clone may start anywhere.
#[derive(Clone)]
pub struct Buffer<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Pod> Buffer<T> {
    /// Allocates `len` zeros, in huge pages where the system offers them.
    pub(crate) fn zeroed(len: usize) -> Result<Self, Stopped> {
        const CACHE_LINE: usize = 64;
        let bytes = len.saturating_mul(size_of::<T>());
        let mut storage: Vec<T> = bytemuck::try_zeroed_vec(len.saturating_add(CACHE_LINE))
            .map_err(|()| Stopped::OutOfMemory { bytes })?;
        ask_for_huge_pages(&mut storage);
        let start = storage.as_mut_ptr().align_offset(CACHE_LINE).min(CACHE_LINE);
        Ok(Self { storage, start, len })
    }
}

/// Makes room for `additional` more entries, in huge pages where the system offers them.
pub fn reserve<T>(vector: &mut Vec<T>, additional: usize) {
    vector.reserve_exact(additional);
    ask_for_huge_pages(vector.spare_capacity_mut());
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: &mut [T]) {}

/// Faulting in small pages one by one costs as much as filling them with kernel values.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn ask_for_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let len = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies in memory that we own, and this advice changes no contents.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}
