//! `radonfit plot`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use radonfit::{Operator, Parity};
use radonfit_plot::{Panel, Subject};

use crate::SUCCESS;
use crate::dialect::DialectOptions;
use crate::output::check_destination;

/// The columns whose dependence is shown unless some are named.
const DEPENDENCES: usize = 3;

/// Draw a model, or an operator, as PNG or SVG
#[derive(clap::Args)]
pub struct Plot {
    /// A model file
    #[arg(required_unless_present = "operator")]
    model: Option<PathBuf>,
    /// A table with the model's columns and perhaps its target, or - for standard input
    table: Option<PathBuf>,
    /// Where to write: a .png or .svg file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The panels, with commas between [default: all that apply]
    #[arg(long, value_delimiter = ',')]
    kind: Vec<Kind>,
    /// A column whose dependence is shown; may be repeated [default: the most important]
    #[arg(long)]
    column: Vec<String>,
    /// The target or the class to show [default: the first target, or the last class]
    #[arg(long)]
    target: Option<String>,
    /// In place of a model: the operator whose activation and kernel are shown
    #[arg(long, conflicts_with = "model")]
    operator: Option<Operator>,
    /// Which activation of that operator: even or odd
    #[arg(long, default_value_t = Parity::Auto, conflicts_with = "model")]
    parity: Parity,
    /// The number of dimensions of its kernel
    #[arg(long, default_value_t = 2, conflicts_with = "model", value_parser = clap::value_parser!(u16).range(1..))]
    dim: u16,
    #[command(flatten)]
    dialect: DialectOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    Fit,
    Observed,
    Lam,
    Importance,
    Dependence,
    Radon,
    Activation,
    Kernel,
}

impl Plot {
    pub fn run(self) -> Result<u8> {
        let is_png = match self.output.extension().map(|ending| ending.to_ascii_lowercase()) {
            Some(ending) if ending == "png" || ending == "svg" => ending == "png",
            _ => bail!("give -o a name that ends in .png or .svg"),
        };
        check_destination(
            &self.output,
            &self.model.iter().chain(&self.table).map(PathBuf::as_path).collect::<Vec<_>>(),
        )?;
        let attempts = match (&self.operator, &self.model) {
            (Some(operator), _) => {
                let kinds = if self.kind.is_empty() {
                    &[Kind::Activation, Kind::Kernel]
                } else {
                    &self.kind[..]
                };
                kinds
                    .iter()
                    .map(|&kind| of_operator(kind, operator, self.parity, self.dim.into()))
                    .collect()
            }
            (None, model) => self.of_model(model.as_deref().unwrap_or(Path::new("")))?,
        };
        // Only a panel that was asked for must be possible.
        let is_lenient =
            self.kind.is_empty() && self.column.is_empty() && attempts.iter().any(Result::is_ok);
        let panels = attempts
            .into_iter()
            .filter(|own| own.is_ok() || !is_lenient)
            .collect::<Result<Vec<_>, _>>()?;
        let contents =
            if is_png { radonfit_plot::png(&panels)? } else { radonfit_plot::svg(&panels).into() };
        radonfit_io::write_atomically(&self.output, |file| file.write_all(&contents))?;
        Ok(SUCCESS)
    }

    fn of_model(&self, path: &Path) -> Result<Vec<radonfit::Result<Panel>>> {
        let model = radonfit_io::load(path)?;
        let mut subject = Subject::new(&model, self.target.as_deref())?;
        if let Some(table) = &self.table {
            let sheet = self.dialect.reading(None).read(table)?;
            let observed = sheet.observed(&model, subject.target())?;
            subject = subject.with_data(&sheet.inputs(&model)?, observed.as_ref())?;
        }
        let kinds: &[Kind] = match (&self.kind[..], subject.used().len()) {
            ([], _) if !self.column.is_empty() => &[Kind::Dependence],
            ([], 1 | 2) => &[Kind::Fit, Kind::Radon, Kind::Observed, Kind::Lam],
            ([], _) => &[Kind::Observed, Kind::Lam, Kind::Importance, Kind::Dependence],
            (given, _) => given,
        };
        let important = subject
            .ranked()
            .into_iter()
            .take(DEPENDENCES)
            .map(|(name, _)| name.to_string())
            .collect();
        let (columns, report) =
            (if self.column.is_empty() { &important } else { &self.column }, model.report());
        let panels = |&kind: &Kind| match kind {
            Kind::Fit => vec![subject.fit()],
            Kind::Observed => vec![subject.observed()],
            Kind::Lam => vec![subject.lam()],
            Kind::Importance => vec![subject.importance()],
            Kind::Dependence => columns.iter().map(|column| subject.dependence(column)).collect(),
            Kind::Radon => vec![subject.radon()],
            Kind::Activation | Kind::Kernel => {
                let operator = match &model.options().operator {
                    radonfit::Choice::Fixed(given) => Ok(given.clone()),
                    radonfit::Choice::Auto => report.operator.parse(),
                };
                vec![operator.and_then(|own| {
                    of_operator(kind, &own, model.options().parity, report.features)
                })]
            }
        };
        Ok(kinds.iter().flat_map(panels).collect())
    }
}

fn of_operator(
    kind: Kind,
    operator: &Operator,
    parity: Parity,
    dim: usize,
) -> radonfit::Result<Panel> {
    match kind {
        Kind::Activation => radonfit_plot::activation(operator, parity),
        Kind::Kernel => radonfit_plot::kernel(operator, dim),
        _ => Err(radonfit::Error::Unavailable(
            "an operator has only an activation and a kernel; give a model for the rest",
        )),
    }
}
