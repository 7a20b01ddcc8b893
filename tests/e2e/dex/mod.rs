//! The `dex` example.

mod backend;
mod model;

use std::sync::LazyLock;

use crate::support::Package;

/// A copy outside the checkout, which is built once.
pub static EXAMPLE: LazyLock<Package> = LazyLock::new(|| {
    let package = Package::copy_of("examples/dex", "copied-dex");
    package.edit("Cargo.toml", "[lib]\n", "[lib]\nname = \"dex\"\n");
    package.build().succeeded();
    package
});
