//! Python, with pytest or unittest.

mod anatomy;
pub mod report;

mod checkers;
mod environment;
mod launchers;
mod proposal;
mod runner;
mod syntax;

use std::collections::BTreeSet;

use whetstone_core::Result;

use crate::base::Surroundings;
use crate::commands::Commands;
use crate::files::Files;
use crate::ini;
use crate::language::{Cache, Holds, Language, Projects, TestIds, Tools};
use crate::manifest::Manifest;
use crate::paths::{is_any_under, is_listed, join, parents};
use crate::syntax::is_among;
use crate::yaml::items;

pub static LANGUAGE: Language = Language {
    suffixes: &[".py"],
    propose: proposal::propose,
    projects: Projects {
        manifests: &["pyproject.toml", "setup.py", "requirements.txt", "Pipfile"],
        programs: ".venv pytest unittest manage.py ruff black isort flake8 mypy pyright pylint",
        includes: is_member,
        runner_descends: true,
    },
    configuration: &[
        "{sitecustomize,usercustomize,noxfile,setup,manage,unittest}.py",
        "unittest/__{init,main}__.py",
        "{ruff,.ruff,pytest,.pytest,tox,mypy}{,.*}",
        "*.{pth,pyc,pyd,so}",
    ],
    optional_tools: &[
        ("ruff", "ruff"),
        ("black", "black"),
        ("isort", "isort flake8"),
        ("flake8", "flake8"),
        ("pycodestyle", "flake8 pycodestyle"),
        ("pylint", "pylint"),
        ("mypy", "mypy"),
        ("pyright", "pyright basedpyright"),
        ("ty", "ty"),
        ("tox", "tox"),
        ("testenv", "tox"),
        ("gh", "tox"),
        ("nox", "nox"),
        ("poe", "poe"),
        ("pdm", "pdm"),
        ("hatch", "hatch"),
    ],
    essence,
    manifests: &[Manifest {
        name: "pyproject.toml",
        runner_keys: "/tool/pytest /tool/coverage /tool/ruff /tool/mypy /tool/pyright /tool/ty \
                      /tool/black /tool/isort /tool/pylint /tool/flake8 /tool/tox /tool/poe \
                      /tool/pdm/scripts /tool/hatch/envs /project/entry-points/pytest11",
        drop_harmless: |_, _, _| {},
    }],
    anatomy: Some(&anatomy::ANATOMY),
    syntax: &syntax::Python,
    inline_tests: None,
    shadows,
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
        offline: &[("PIP_RETRIES", "0")],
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

/// A member of a uv workspace, or a folder with only a list of requirements or a tool's settings.
fn is_member(files: &Files, dir: &str) -> Result<bool> {
    let workspace = &files.toml("pyproject.toml")?["tool"]["uv"]["workspace"];
    let is_member = is_listed(items(&workspace["members"]), dir)
        && !is_listed(items(&workspace["exclude"]), dir);
    let manifest = files.read(&format!("{dir}/pyproject.toml"))?;
    let is_package = files.has(&format!("{dir}/setup.py"))
        || ["[project]", "[tool.poetry]"].iter().any(|table| manifest.contains(table));
    Ok(is_member || !is_package)
}

/// The sections of `tox.ini` or `setup.cfg` that a check reads.
fn essence(name: &str, text: &str, commands: &Commands) -> Option<String> {
    let for_packaging = "metadata options bdist_wheel sdist egg_info bumpversion";
    let mut sections = ["tox.ini", "setup.cfg"].contains(&name).then(|| ini::parse(text))?;
    sections.retain(|section, _| {
        let owner =
            section.trim_start_matches("tool:").split([':', '.', '-']).next().unwrap_or_default();
        section == "options.entry_points"
            || !(is_among(owner, for_packaging) || commands.is_of_idle_tool(owner))
    });
    Some(format!("{sections:?}"))
}

/// Pytest puts a test's folder first on the path, so a file there hides any module or package of
/// the same name: the project's own, a library or another helper.
fn shadows(path: &str, files: &BTreeSet<String>, around: &Surroundings<'_>) -> Result<bool> {
    let Some(module) = path.strip_suffix("/__init__.py").or(path.strip_suffix(".py")) else {
        return Ok(false);
    };
    let (folder, name) = module.rsplit_once('/').unwrap_or(("", module));
    let is_package = |folder: &str| files.contains(&join(folder, "__init__.py"));
    let is_namesake = |other: &str| {
        let (folder, own) = other.rsplit_once('/').unwrap_or(("", other));
        own == name && other != module && !is_package(folder)
    };
    let code = files.iter().filter(|file| !(around.is_test)(file));
    let modules = code.filter_map(|file| file.strip_suffix(".py"));
    if modules.flat_map(|module| parents(module).chain([module])).any(is_namesake) {
        return Ok(true);
    }
    let imports = [format!("import {name}"), format!("from {name}")];
    let is_importable = !is_package(folder) && !is_any_under(files, module);
    Ok(is_importable && !(around.files_with)(&[&imports[0], &imports[1]], &[".py"])?.is_empty())
}

fn as_module(path: &str) -> Option<String> {
    let module = path.strip_suffix("/__main__.py").or_else(|| path.strip_suffix(".py"))?;
    Some(format!("-m {}", module.replace('/', ".")))
}
