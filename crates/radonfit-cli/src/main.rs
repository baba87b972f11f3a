//! The `radonfit` command.

fn main() -> std::process::ExitCode {
    radonfit_cli::run(std::env::args_os()).into()
}
