//! Fits a table in files: in memory if there is room, and else by passes over its parts.

use std::ops::ControlFlow;

use radonfit::centers::{self, Fitting, Survey};
use radonfit::{Dataset, Fit, Options, Progress, Watcher};

use crate::files::Place;
use crate::roles::Kinds;
use crate::{Error, Files, Result, Roles, Sheet};

/// A table in files, and the roles of its columns.
pub struct Training<'a> {
    files: &'a Files,
    roles: &'a Roles,
    /// The options, in which columns have the names that the model will know.
    pub options: Options,
    /// What reading skipped, in sentences.
    pub notes: Vec<String>,
    /// The first rows settle these for all.
    kinds: Option<Kinds>,
}

impl<'a> Training<'a> {
    /// Reads nothing yet. `options` name columns as the files do.
    pub fn new(files: &'a Files, roles: &'a Roles, options: Options) -> Self {
        let is_key = |folder: &std::path::Path| {
            folder.file_name().is_some_and(|name| name.to_string_lossy().contains('='))
        };
        let has_keys =
            files.paths.len() > 1 && files.paths().filter_map(|path| path.parent()).any(is_key);
        let notes = Vec::from_iter(has_keys.then(|| {
            "Folders named KEY=VALUE add no column; only the files' own columns are read.".into()
        }));
        Self { files, roles, options, notes, kinds: None }
    }

    fn dataset(&mut self, sheet: &Sheet, place: &Place) -> Result<Dataset> {
        let (data, kinds) = sheet
            .dataset_of_kinds(self.roles, self.kinds.as_ref())
            .map_err(Error::within(place.file))?;
        if self.kinds.is_none() && sheet.rows() > 0 {
            let Options { periodic, sphere, .. } = &mut self.options;
            for name in periodic.iter_mut().map(|(name, _)| name).chain(sphere.iter_mut().flatten())
            {
                *name = sheet.input_name(name, self.roles)?;
            }
            self.notes.extend_from_slice(sheet.notes());
            self.kinds = Some(kinds);
        }
        Ok(data)
    }

    /// The whole table, unless it needs more memory than may be used.
    pub fn read(&mut self) -> Result<Dataset> {
        let reading = &self.files.reading;
        if let [(path, _)] = &self.files.paths[..] {
            return self.dataset(
                &reading.read_for(path, self.roles)?,
                &Place { file: None, shares: [0.0, 1.0] },
            );
        }
        let (mut parts, mut room, mut bytes) = (Vec::new(), reading.room(), 0);
        self.files.for_each(8 * reading.chunk(), |sheet, place| {
            bytes += 8 * sheet.rows() * sheet.names.len();
            room(bytes as f64)?;
            parts.extend((sheet.rows() > 0).then(|| self.dataset(&sheet, &place)).transpose()?);
            Ok::<_, Error>(())
        })?;
        Ok(Dataset::joined(parts)?)
    }

    /// Fits it. With centres, whether asked for or taken for lack of memory, it is never in memory at once.
    pub fn fit(&mut self, watcher: &mut Watcher<'_>) -> Result<Fit> {
        let can_stream =
            self.files.is_repeatable() && self.roles.lower.is_none() && self.roles.upper.is_none();
        if can_stream && centers::are_asked_for(&self.options) {
            return self.stream(watcher);
        }
        match self.read() {
            Err(Error::Data(radonfit::Error::TooLarge { .. }))
                if can_stream && centers::may_stand_in(&self.options) =>
            {
                self.stream(watcher)
            }
            data => Ok(radonfit::fit_watched(&data?, &self.options, watcher)?),
        }
    }

    fn stream(&mut self, watcher: &mut Watcher<'_>) -> Result<Fit> {
        let mut survey = Survey::default();
        self.for_each("drawing a sample", watcher, |data, options, file, _| {
            survey.merge(Survey::of(data, options, file)?)
        })?;
        let mut fitting = Fitting::new(&survey, &self.options, watcher)?;
        drop(survey);
        while let Some(pass) = fitting.pass() {
            let mut sums = pass.start();
            self.for_each(pass.stage(), watcher, |data, options, _, watcher| {
                pass.add(data, &mut sums, options.n_threads, watcher)
            })?;
            fitting.absorb(sums, watcher)?;
        }
        Ok(fitting.finish(watcher)?)
    }

    /// One stage over all parts. `visit` also gets the name of the part's file, and a watcher of its share.
    fn for_each(
        &mut self,
        stage: &'static str,
        watcher: &mut Watcher<'_>,
        mut visit: impl FnMut(&Dataset, &Options, &str, &mut Watcher<'_>) -> radonfit::Result<()>,
    ) -> Result<()> {
        self.files.for_each(self.files.reading.chunk(), |sheet, place| {
            let (data, [start, end]) = (self.dataset(&sheet, &place)?, place.shares);
            let own = &mut |Progress { fraction, .. }| {
                watcher(Progress { stage, fraction: start + fraction * (end - start) })
            };
            if own(Progress::default()) == ControlFlow::Break(()) {
                return Err(radonfit::Error::Interrupted.into());
            }
            let file = place.file.map_or(String::new(), |file| file.display().to_string());
            let outcome =
                if sheet.rows() == 0 { Ok(()) } else { visit(&data, &self.options, &file, own) };
            outcome.map_err(|cause| Error::within(place.file)(cause.into()))
        })
    }
}
