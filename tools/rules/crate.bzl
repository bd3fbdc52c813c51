"""The Bazel targets of a Cargo workspace member."""

load("@cargo_members//:defs.bzl", "MEMBERS")
load("@crates//:defs.bzl", "aliases", "all_crate_deps", "crate_edition")
load("@rules_rust//rust:defs.bzl", "rust_binary", "rust_doc_test", "rust_library", "rust_test")

def cargo_crate(name, embeds = [], rustc_env = {}):
    """Declares what Cargo finds by convention in this package.

    | source                             | target                         |
    |------------------------------------|--------------------------------|
    | `src/lib.rs`                       | `lib`, `lib_test`, `doc_test`  |
    | `src/main.rs`                      | `NAME`, `main_test`            |
    | `tests/X.rs` or `tests/X/main.rs`  | `X_test`                       |

    The version, the edition and all dependencies come from Cargo.toml. Code may embed any
    file of its own package. `build.rs` is not run.

    Args:
        name: The name of the package's folder, and of its binary if it has one.
        embeds: Targets in other packages whose files the code embeds.
        rustc_env: The variables that `build.rs` sets under Cargo.
    """
    member = MEMBERS[native.package_name()]
    crate_name = member["name"].replace("-", "_")
    sources = native.glob(["src/**/*.rs"])
    assets = _glob(["**"], exclude = ["BUILD.bazel", "src/**/*.rs", "tests/**"]) + embeds
    test_files = _glob(["tests/**"])
    has_library = "src/lib.rs" in sources
    has_binary = "src/main.rs" in sources

    env = {"CARGO_PKG_NAME": member["name"]} | rustc_env
    own_library = [":lib"] if has_library else []
    deps = member["deps"] + all_crate_deps(normal = True)
    dev_deps = [dep for dep in member["dev_deps"] if dep not in member["deps"]]
    package = {"edition": crate_edition(), "version": member["version"]}

    code = package | {
        "aliases": aliases(),
        "compile_data": assets,
        "proc_macro_deps": all_crate_deps(proc_macro = True),
        "rustc_env": env,
        "visibility": ["//visibility:public"],
    }
    test = package | _TEST_SETTINGS | {
        "aliases": aliases(normal = True, normal_dev = True, proc_macro = True, proc_macro_dev = True),
        "compile_data": assets + test_files,
        "proc_macro_deps": all_crate_deps(proc_macro = True, proc_macro_dev = True),
    }
    test_deps = member["deps"] + dev_deps + all_crate_deps(normal = True, normal_dev = True)
    test_data = ["//:Cargo.toml"] + assets + sources + test_files

    if has_library:
        rust_library(
            name = "lib",
            srcs = [source for source in sources if source != "src/main.rs"],
            crate_name = crate_name,
            crate_root = "src/lib.rs",
            deps = deps,
            **code
        )
        rust_test(name = "lib_test", crate = ":lib", data = test_data, deps = test_deps, **test)
        rust_doc_test(name = "doc_test", crate = ":lib", deps = test_deps)

    if has_binary:
        rust_binary(
            name = name,
            srcs = sources,
            crate_root = "src/main.rs",
            deps = own_library + deps,
            **code
        )
        rust_test(name = "main_test", crate = name, data = test_data, deps = test_deps, **test)

    for root in _glob(["tests/*.rs", "tests/*/main.rs"]):
        stem = root.split("/")[1].removesuffix(".rs")
        rust_test(
            name = stem + "_test",
            srcs = [file for file in test_files if file.endswith(".rs")],
            crate_name = stem.replace("-", "_"),
            crate_root = root,
            data = test_data + ([name] if has_binary else []),
            rustc_env = env | ({"CARGO_BIN_EXE_" + name: "$(rootpath {})".format(name)} if has_binary else {}),
            deps = own_library + test_deps,
            **test
        )

# Tests run real programs, from PATH and from the checkout's out/tools, and some read the docs.
# Bazel sees none of those, so it must neither sandbox a test nor reuse its result.
_TEST_SETTINGS = {
    "env": {"INSTA_WORKSPACE_ROOT": "."},
    "env_inherit": ["CARGO_HOME", "HOME", "PATH", "RUSTUP_HOME"],
    "tags": ["external", "local"],
    "timeout": "eternal",
}

def _glob(include, exclude = []):
    return native.glob(include, exclude = exclude, allow_empty = True)
