//! Python, with pytest or unittest.

pub mod report;

mod checkers;
mod environment;
mod proposal;
mod syntax;

use std::path::Path;

use crate::language::{Cache, Holds, Language, TestIds, Tools};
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
        variables: &["PYTHON*", "PIP_*", "UV_*", "POETRY_*", "PDM_*", "PYENV_VERSION"],
        path_variables: &[
            "PYTHONPATH",
            "VIRTUAL_ENV",
            "PYENV_ROOT",
            "PIPX_HOME",
            "PIP_CERT",
            "PIP_FIND_LINKS",
            "UV_FIND_LINKS",
            "UV_PYTHON_INSTALL_DIR",
        ],
        // Through a hard link, a check could change the file in the shared cache.
        overrides: &[("UV_LINK_MODE", "copy"), ("POETRY_VIRTUALENVS_IN_PROJECT", "true")],
        installations: &[".pyenv", ".local/share/uv/python/*", ".local/share/uv/tools/*"],
        settings: &[
            ".config/pip/pip.conf",
            ".pip/pip.conf",
            ".config/uv/uv.toml",
            ".config/pypoetry/config.toml",
            ".config/pypoetry/auth.toml",
        ],
        caches: &[
            Cache::new("UV_CACHE_DIR", Holds::Downloads),
            Cache::new("PIP_CACHE_DIR", Holds::Downloads),
            Cache::new("POETRY_CACHE_DIR", Holds::Downloads),
        ],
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
