//! Python, with pytest or unittest.

pub mod report;

mod checkers;
mod environment;
mod proposal;
mod syntax;

use std::path::Path;

use crate::language::{Language, PackageCache, TestIds, Tools};
use crate::manifest::Manifest;

pub static LANGUAGE: Language = Language {
    suffixes: &[".py"],
    propose: proposal::propose,
    configuration: &[
        "{conftest,sitecustomize,usercustomize,noxfile,setup}.py",
        "{ruff,.ruff,pytest,.pytest,tox,mypy}{,.*}",
        "*.pth",
    ],
    manifest: Some(Manifest {
        name: "pyproject.toml",
        runner_keys: "/tool/pytest /tool/coverage /tool/ruff /tool/mypy /tool/pyright /tool/ty \
                      /tool/black /tool/isort /tool/pylint /tool/flake8 /tool/tox /tool/poe \
                      /tool/pdm/scripts /tool/hatch/envs /project/entry-points/pytest11",
        drop_harmless: |_, _| {},
    }),
    syntax: &syntax::Python,
    inline_tests: None,
    shadows: Some(shadows),
    test_ids: TestIds { dropped_suffix: Some(".py"), ..TestIds::PLAIN },
    tools: Tools {
        package_caches: &[PackageCache::new("UV_CACHE_DIR", ".cache/uv")],
        optional_caches: &["UV_CACHE_DIR", "PIP_CACHE_DIR"],
        scratch_folders: &["__pycache__", ".pytest_cache"],
        alias: as_module,
        ..Tools::NONE
    },
};

/// Pytest puts a test's folder first on the path, so a file there hides any module or package of
/// the same name.
fn shadows(path: &Path, code: &[&Path]) -> bool {
    let mut modules_and_packages = code.iter().flat_map(|module| module.ancestors());
    !path.ends_with("__init__.py")
        && modules_and_packages.any(|it| it.file_stem() == path.file_stem())
}

fn as_module(path: &str) -> Option<String> {
    let module = path.strip_suffix("/__main__.py").or_else(|| path.strip_suffix(".py"))?;
    Some(format!("-m {}", module.replace('/', ".")))
}
