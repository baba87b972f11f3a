//! The options that settle how a table is read.

use radonfit_io::{DateOrder, Decimal, Dialect, Notation};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the table (found from the file unless given)")]
pub struct DialectOptions {
    /// What separates cells: one character, tab or space
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Whether the first row names the columns: yes or no
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// The decimal mark: point or comma
    #[arg(long)]
    decimal: Option<Decimal>,
    /// The order in dates such as 03/04/2026: dmy or mdy
    #[arg(long)]
    dates: Option<DateOrder>,
}

impl DialectOptions {
    pub fn dialect(&self) -> Dialect {
        let notation = Notation { decimal: self.decimal, dates: self.dates };
        Dialect { delimiter: self.delimiter, header: self.header, notation }
    }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] => Ok(byte),
        _ => Err("give one character, tab or space"),
    }
}
