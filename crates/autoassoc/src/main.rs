//! The `autoassoc` command.

fn main() -> std::process::ExitCode {
    autoassoc::main(autoassoc::plugins())
}
