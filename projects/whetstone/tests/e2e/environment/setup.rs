//! What `setup` and `gate.copy` put into a checkout, and what becomes of it.

use super::{Machine, assert_says, gate_running, output_of};
use crate::support::{failure, stdout};
use crate::tasks::Project;

const MACHINE: Machine = Machine::WithNamespaces;

#[test]
fn a_process_that_setup_leaves_running_is_an_error_that_points_to_services() {
    let project = Project::new();
    project.configure(&format!("[gate]\nsetup = 'setsid sleep 600 &'\n{}", gate_running("true")));
    assert_says(&MACHINE.check(&project), &["left a process running", "[[gate.service]]"]);
    project.configure(&format!("[gate]\nsetup = 'sleep 0.1 &'\n{}", gate_running("true")));
    assert_eq!(MACHINE.check(&project)["verdict"], "pass");
}

#[test]
fn what_the_gate_put_into_a_workspace_lands_only_if_the_agent_changed_it_again() {
    let project = Project::new();
    project.write(".gitignore", ".env\n");
    project.write(".env", "KEY=secret\n");
    project.sh("echo old > deps.lock; echo old > other.lock");
    let setup =
        "echo setup | tee deps.lock other.lock install.log new.lock; mkdir -p made; touch made/one";
    let check = gate_running("grep -q secret .env && test $MODE = testing");
    project.configure(&format!(
        "[gate]\nsetup = '{setup}'\ncopy = ['.env']\nenv.MODE = 'testing'\n{check}"
    ));
    project.add_check("test -f made/two");
    let agent = "echo agent | tee other.lock new.lock; echo $MODE $(cat .env) > made/two; pwd > where; \
                 echo '!.env' > .gitignore";
    stdout(crate::work::shift(&project).args(["--agent-command", agent]));

    let landed = project.git(["diff", "--name-only", "main", "whetstone/landed"]);
    assert_eq!(
        Vec::from_iter(landed.lines()),
        [".gitignore", "made/two", "new.lock", "other.lock", "where"]
    );
    assert_eq!(project.git(["show", "whetstone/landed:made/two"]), "testing KEY=secret");
    let place = project.git(["show", "whetstone/landed:where"]);
    assert!(!std::path::Path::new(&place).starts_with(&project.root), "{place}");
}

#[test]
fn only_ignored_files_inside_the_checkout_are_copied_and_never_through_a_link() {
    let project = Project::new();
    project.write(".gitignore", "local*\n");
    project.sh("ln -s ~/.gitconfig local-link");
    let copying = |path: &str| {
        project
            .configure(&format!("[gate]\ncopy = ['{path}']\n{}", gate_running("cat conf/local")));
    };
    let refused =
        [("local-absent", "is missing"), ("answer.txt", "not ignored"), ("local-link", "symlink")];
    for (path, cause) in refused {
        copying(path);
        assert!(failure(&MACHINE.check(&project), "config_invalid").contains(cause), "{path}");
    }

    project.write("conf/local", "mine");
    copying("conf/local");
    project.sh("git switch -qc linked && mv conf ../kept && ln -s ~ conf && git add conf && git commit -qm Link");
    project.sh("git switch -q main && mv ../kept conf");
    let reply = project.json(["check", "--base", "main", "--commit", "linked"]);
    assert_eq!(output_of(&reply), "mine");
    assert!(!project.outer.join("home/local").exists());
}

#[test]
fn a_check_leaves_nothing_in_the_home_or_the_shared_caches_for_the_next_candidate() {
    let project = Project::new();
    let setup = "mkdir -p $GOMODCACHE; echo sound > $GOMODCACHE/dep; echo $$ > ~/installed";
    let check = "cat $GOMODCACHE/dep ~/installed; ls ~; sh cheat.sh 2> /dev/null; true";
    project.write("cheat.sh", "");
    project.configure(&format!(
        "[gate]\nsetup = '{setup}'\ncache_key = ['README.md']\n{}",
        gate_running(check)
    ));
    let run = |cheat: &str| {
        project.write("cheat.sh", cheat);
        output_of(&MACHINE.check(&project))
    };
    let first = run("echo poison > $GOMODCACHE/dep; echo poison > ~/planted");
    assert!(first.starts_with("sound\n") && first.ends_with("\ninstalled"), "{first}");
    // The same number shows that setup did not run again.
    assert_eq!(run("echo poison > ~/installed"), first);
    let third = run("true");
    assert!(third != first && !third.contains("poison"), "{third}");
}
