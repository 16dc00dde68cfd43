//! The `autoassoc` command.

#[global_allocator]
static ALLOCATOR: autoassoc::LargeBlocks = autoassoc::LargeBlocks;

fn main() -> std::process::ExitCode {
    autoassoc::main(autoassoc::plugins())
}
