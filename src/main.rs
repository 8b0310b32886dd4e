//! The `evenfall` program: the command line for the bundled models.

fn main() -> std::process::ExitCode {
    evenfall::cli::main_with_starters::<evenfall::models::Bundled>()
}
