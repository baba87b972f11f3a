//! Shows the progress of long work: a bar on a terminal, and otherwise a line now and then.

use std::io::{IsTerminal, stderr};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use radonfit::Progress;

use crate::output::say;

const BAR_AFTER: Duration = Duration::from_millis(500);
const LINE_EVERY: Duration = Duration::from_secs(5);

/// A watcher that shows progress. `verbose` adds a line for each stage. Drop it to clear the bar.
pub fn watcher(verbose: bool) -> impl FnMut(Progress) -> ControlFlow<()> {
    let (start, mut last_line) = (Instant::now(), Instant::now());
    let mut last_fraction = 0.0;
    let mut bar: Option<ProgressBar> = None;
    let (mut last_stage, mut shown_stage, mut began) = ("", "", (start, 0.0));
    move |Progress { stage, fraction }| {
        if stage != last_stage || fraction < std::mem::replace(&mut last_fraction, fraction) {
            (last_stage, began) = (stage, (Instant::now(), fraction));
        }
        let (percent, spent) = ((100.0 * fraction) as u64, began.0.elapsed().as_secs_f64());
        let left = Duration::try_from_secs_f64(spent * (1.0 - fraction) / (fraction - began.1))
            .ok()
            .filter(|_| spent > 1.0);
        let left =
            left.map_or(String::new(), |left| format!(", about {} left", HumanDuration(left)));
        if verbose || !stderr().is_terminal() {
            if last_line.elapsed() > LINE_EVERY || (verbose && stage != shown_stage) {
                say(
                    "progress",
                    format_args!("{stage}, {percent}%, after {:.1?}{left}", start.elapsed()),
                );
                (last_line, shown_stage) = (Instant::now(), stage);
            }
        } else if start.elapsed() > BAR_AFTER {
            let bar = bar.get_or_insert_with(|| new_bar().with_elapsed(start.elapsed()));
            bar.set_message(stage);
            bar.set_position(percent);
            bar.set_prefix(left);
        }
        ControlFlow::Continue(())
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:28} {bar:30} {percent:>3}% {elapsed}{prefix}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(100).with_style(style).with_finish(ProgressFinish::AndClear)
}
