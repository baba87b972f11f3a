//! The options that settle how a table is read.

use std::num::NonZero;

use radonfit_io::{DateOrder, Decimal, Dialect, Notation, Reading};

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
    /// The worksheet of an xlsx file
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl DialectOptions {
    pub fn reading(&self, n_threads: Option<NonZero<usize>>) -> Reading {
        let notation = Notation { decimal: self.decimal, dates: self.dates };
        Reading {
            dialect: Dialect { delimiter: self.delimiter, header: self.header, notation },
            worksheet: self.sheet.clone(),
            n_threads,
            memory_limit: None,
        }
    }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one character, tab or space"),
    }
}
