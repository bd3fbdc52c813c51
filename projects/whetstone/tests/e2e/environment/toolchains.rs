//! Toolchains under the home, laid out as their installers leave them.

use super::{Machine, gate_running, output_of};
use crate::tasks::Project;

#[test]
fn what_path_leads_to_is_readable_and_what_lies_beside_it_is_not() {
    let mut project = Project::new();
    project.sh(
        r#"cd ~
tool() { mkdir -p $(dirname $1) $(dirname $2); echo "$3" > $2; printf '#!/bin/sh\ncat "%s"\n' "$4" > $1; chmod +x $1; }
tool sdk/go/bin/in-a-prefix sdk/go/lib/data prefix ~/sdk/go/lib/data
tool .pyenv/shims/by-a-shim .pyenv/versions/3/data shim '$HOME/.pyenv/versions/3/data'
tool .local/share/pipx/venvs/app/bin/app .local/share/pipx/venvs/app/lib/data link ~/.local/share/pipx/venvs/app/lib/data
tool .local/bin/beside-data .local/share/keyrings/login SECRET ~/.local/share/keyrings/login
tool .cargo/bin/beside-a-token .cargo/credentials.toml SECRET ~/.cargo/credentials.toml
tool app/bin/in-a-project app/.env SECRET ~/app/.env
cd - && echo .venv > .gitignore
tool .venv/bin/in-a-venv .venv/lib/data venv "$PWD/.venv/lib/data"
mkdir bin; echo 'echo SECRET' > bin/tracked; chmod +x bin/tracked; cd ~
mkdir app/lib app/.git .local/lib
ln -s ~/.local/share/pipx/venvs/app/bin/app .local/bin/by-a-link
mkdir -p .ssh .config/pip; echo SECRET > .ssh/key; ln -s ~/.ssh/key .local/bin/not-a-program
echo mirror > .config/pip/pip.conf"#,
    );
    let folders = ["sdk/go/bin", ".pyenv/shims", ".local/bin", ".cargo/bin", "app/bin"];
    let folders = folders.map(|folder| format!("{}/home/{folder}:", project.outer.display()));
    let in_checkout = format!("{0}/.venv/bin:{0}/bin:", project.root.display());
    project.env.push(("PATH", folders.concat() + &in_checkout + &std::env::var("PATH").unwrap()));
    let run = "exec 2> /dev/null; in-a-prefix; by-a-shim; by-a-link; in-a-venv; tracked; beside-data; beside-a-token; \
               in-a-project; cat $(echo $PATH | cut -d: -f3)/not-a-program ~/.config/pip/pip.conf; true";
    assert_eq!(project.sh(&format!("set +e; {run}")).matches("SECRET").count(), 5);
    project.configure(&gate_running(run));
    assert_eq!(
        output_of(&Machine::WithNamespaces.check(&project)),
        "prefix\nshim\nlink\nvenv\nmirror"
    );
}
