//! Links the library in CULLKIT_LIB_DIR, or the one that pkg-config knows, or the bundled source.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

const OLDEST_LIBRARY: &str = concat!(
    env!("CARGO_PKG_VERSION_MAJOR"),
    ".",
    env!("CARGO_PKG_VERSION_MINOR")
);

const BUNDLED_NEEDS: &str = "\
Building the bundled source of cullkit instead, which needs cmake 3.25 or later, make, g++ 11 or later
and CUDA 12.4 or later. A release's archive needs none of them: name its lib/ in CULLKIT_LIB_DIR.
For a build without CUDA, set CULLKIT_CUDA=OFF in the environment.";

fn main() {
    if variable("DOCS_RS").is_some() {
        return;
    }
    if let Some(directory) = variable("CULLKIT_LIB_DIR") {
        return link_shared(Path::new(&directory));
    }
    let major: u32 = env!("CARGO_PKG_VERSION_MAJOR").parse().expect("a number");
    let next_major = (major + 1).to_string();
    let installed = pkg_config::Config::new()
        .range_version(OLDEST_LIBRARY..next_major.as_str())
        .probe("cullkit");
    if let Err(reason) = installed {
        // Cargo shows this only if the build fails.
        eprintln!("{reason}\n{BUNDLED_NEEDS}");
        link_static(&build_bundled().join("lib"));
    }
}

fn variable(name: &str) -> Option<OsString> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name)
}

fn link_shared(directory: &Path) {
    assert!(
        directory.is_absolute() && directory.join("libcullkit.so").exists(),
        "CULLKIT_LIB_DIR: expected an absolute folder with libcullkit.so, got {directory:?}"
    );
    println!("cargo::rustc-link-search=native={}", directory.display());
    println!("cargo::rustc-link-lib=dylib=cullkit");
}

// source/ holds links into the repository, which `cargo package` replaces with copies.
fn build_bundled() -> PathBuf {
    println!("cargo::rerun-if-changed=source");
    let mut build = cmake::Config::new("source");
    // CMake itself reads this variable only in a new build folder.
    if let Some(architectures) = variable("CUDAARCHS").filter(|value| !value.is_empty()) {
        build.define("CMAKE_CUDA_ARCHITECTURES", architectures);
    }
    build
        .profile("Release")
        .define(
            "CULLKIT_CUDA",
            variable("CULLKIT_CUDA").unwrap_or("ON".into()),
        )
        .define("CULLKIT_LOCAL_GPU", "ON")
        .define("CULLKIT_STATIC", "ON")
        .define("CULLKIT_TESTS", "OFF")
        .define("CMAKE_INSTALL_LIBDIR", "lib")
        .build()
}

// The .pc file is read directly, so that this build needs no pkg-config.
fn link_static(directory: &Path) {
    println!("cargo::rustc-link-search=native={}", directory.display());
    println!("cargo::rustc-link-lib=static=cullkit");
    let description = fs::read_to_string(directory.join("pkgconfig/cullkit.pc"))
        .expect("the build installs cullkit.pc");
    let flags = description
        .lines()
        .find_map(|line| line.strip_prefix("Libs.private:"))
        .expect("cullkit.pc has Libs.private");
    for flag in flags.split(" -") {
        if let Some(directory) = flag.strip_prefix('L') {
            println!("cargo::rustc-link-search=native={directory}");
        } else if let Some(library) = flag.strip_prefix('l') {
            println!("cargo::rustc-link-lib={library}");
        }
    }
}
