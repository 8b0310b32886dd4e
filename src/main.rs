//! The `evenfall` program: the command line for the bundled models.

fn main() -> std::process::ExitCode {
    evenfall::cli::main::<evenfall::models::Bundled>()
}
