//! The whole autoassoc command line, with four plugins of our own.

mod idle;
mod quadratic;
mod sign;

fn plugins() -> autoassoc::Plugins {
    let mut plugins = autoassoc::plugins();
    plugins.optimizers.add::<sign::SignDescent>("sign");
    plugins.analyses.add::<idle::Idle>("idle");
    plugins.figures.add::<idle::SizesFigure>("sizes");
    plugins.parts.models.add::<quadratic::Quadratic>("quadratic");
    plugins
}

fn main() -> std::process::ExitCode {
    autoassoc::main(plugins())
}

#[test]
fn every_plugin_conforms() {
    autoassoc::conformance::check_all(&plugins()).unwrap();
}
