use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Command;
use std::time::Duration;

use whetstone_core::Fault;
use whetstone_gate::{Judge, Pruned, Side, prune};

use crate::support::{Repo, frozen, output, run};

const LISTING: &str = "echo $(find . -path ./.git -prune -o ! -type d -print | sort)";

fn is_of_change(fault: &Fault, words: &str) -> bool {
    matches!(fault, Fault::Change(error) if error.message.contains(words))
}

#[test]
fn a_checkout_holds_the_commit_and_the_caches_and_nothing_else() {
    let repo = Repo::new("mkdir src; echo a > src/a; echo 'src export-ignore' > .gitattributes");
    repo.sh("touch uncommitted; git tag -a v1 -m v1");
    let judge = repo.judge("gate.cache = ['build/out']");
    let litter = "mkdir -p build/out locked/in src/.git; echo b > src/a
                  touch build/out/kept build/x locked/in/x src/.git/x; chmod 500 locked/in src";
    output(&judge.checkout(&repo.head(), Side::Candidate).unwrap(), litter);
    let checkout = judge.checkout(&repo.head(), Side::Candidate).unwrap();
    assert_eq!(output(&checkout, LISTING), "./.gitattributes ./build/out/kept ./src/a");
    assert_eq!(output(&checkout, "cat src/a; git describe; git status -s -uno"), "a\nv1");
}

#[test]
fn only_files_that_differ_get_a_new_time() {
    let repo = Repo::new("echo 1 | tee same changed forged");
    let judge = repo.judge("gate.cache = ['out']");
    let build = "mkdir out; cp -p forged out/was; echo 2 > forged; touch -r out/was forged
                 touch out/built; until [ out/later -nt out/built ]; do touch out/later; done";
    output(&judge.checkout(&repo.head(), Side::Candidate).unwrap(), build);
    let checkout = judge.checkout(&repo.commit("echo 2 > changed"), Side::Candidate).unwrap();
    let stale = "find same changed forged -newer out/built; cat forged";
    assert_eq!(output(&checkout, stale), "changed\nforged\n1");
}

#[test]
fn new_attributes_apply_to_unchanged_files() {
    let repo = Repo::new("echo a > a");
    let judge = repo.judge("");
    judge.checkout(&repo.head(), Side::Base).unwrap();
    let commit = repo.commit("echo 'a text eol=crlf' > .gitattributes");
    assert_eq!(output(&judge.checkout(&commit, Side::Base).unwrap(), "wc -c < a"), "3");
}

#[test]
fn running_jobs_and_the_two_sides_share_nothing() {
    let repo = Repo::new("");
    let judge = repo.judge("gate.cache = ['out']");
    let open = |side| judge.checkout(&repo.head(), side).unwrap();
    let (first, second) = (open(Side::Candidate), open(Side::Candidate));
    output(&first, "mkdir out; touch out/x");
    assert_eq!(
        output(&second, &format!("! touch '{}/y' 2> /dev/null; ls", first.dir().display())),
        ""
    );
    drop((first, second));
    assert_eq!(output(&open(Side::Base), "ls"), "");
    assert_eq!(output(&open(Side::Candidate), "ls out"), "x");
}

#[test]
fn planted_symlinks_and_git_settings_are_not_trusted() {
    let repo = Repo::new("mkdir src; echo a > src/a; echo '* filter=spy' > .gitattributes");
    let outside = repo.outer.join("outside").display().to_string();
    let spy = format!("git config filter.spy.smudge 'touch {outside}/ran; cat'");
    repo.sh(&format!("mkdir {outside}; echo mine > {outside}/precious; {spy}"));
    let judge = repo.judge("gate.cache = ['out']");
    let links =
        format!("rm -rf src .git; for name in src out .git; do ln -s {outside} $name; done");
    for plant in [format!("{spy}; rm src/a"), links] {
        output(&judge.checkout(&repo.head(), Side::Candidate).unwrap(), &plant);
        let checkout = judge.checkout(&repo.head(), Side::Candidate).unwrap();
        assert_eq!(output(&checkout, LISTING), "./.gitattributes ./src/a");
        assert_eq!(repo.sh(&format!("ls -A {outside}")), "precious");
    }
}

#[test]
fn submodules_are_checked_out_from_any_worktree() {
    let repo = Repo::new("").with_submodule();
    let first = repo.head();
    let second = repo.commit("echo 2 > lib/code; git -C lib commit -am two");
    repo.sh("git worktree add ../linked");
    let judge = Judge::new(&repo.workspace(&repo.outer.join("linked")), frozen("")).unwrap();
    for (commit, expected) in [(&second, "code\n2"), (&first, "code\n1")] {
        let checkout = judge.checkout(commit, Side::Candidate).unwrap();
        assert_eq!(output(&checkout, "ls lib; cat lib/code; touch lib/litter"), expected);
    }
    repo.sh(&format!("git update-index --cacheinfo 160000,{first},lib; git commit -m lost"));
    let error = judge.checkout(&repo.head(), Side::Candidate).unwrap_err();
    assert!(is_of_change(&error, "git submodule update"), "{error:?}");
}

#[test]
fn a_path_that_git_cannot_check_out_is_the_fault_of_the_change() {
    let repo = Repo::new("");
    let judge = repo.judge("");
    for (name, words) in [(".git", "invalid path"), (&"n".repeat(300), "too long")] {
        let tree = format!(
            "printf '100644 blob %s\\t{name}\\n' $(echo | git hash-object -w --stdin) | git mktree"
        );
        let commit = repo.sh(&format!("git commit-tree -m bad $({tree})")).try_into().unwrap();
        let fault = judge.checkout(&commit, Side::Candidate).unwrap_err();
        assert!(is_of_change(&fault, words), "{fault:?}");
    }
}

#[test]
fn a_failure_of_git_is_the_fault_of_the_machine() {
    let repo = Repo::new("echo lost > file");
    repo.sh("rm -f .git/objects/$(git rev-parse HEAD:file | sed 's|..|&/|')");
    let fault = repo.judge("").checkout(&repo.head(), Side::Candidate).unwrap_err();
    assert!(matches!(fault, Fault::Machine(_)), "{fault:?}");
}

#[test]
fn a_fetched_repository_is_judged_though_bare_shallow_and_partial() {
    let repo = Repo::new("");
    let commit = repo.commit("echo a > a");
    repo.sh("git config uploadpack.allowFilter true
             git clone --bare --depth 1 --filter=blob:none \"file://$PWD\" ../fetched");
    let judge = Judge::new(&repo.workspace(&repo.outer.join("fetched")), frozen("")).unwrap();
    let checkout = judge.checkout(&commit, Side::Candidate).unwrap();
    assert_eq!(output(&checkout, "cat a; git rev-list --count HEAD"), "a\n1");
}

#[test]
fn a_fetched_repository_fetches_its_submodules() {
    let repo = Repo::new("").with_submodule();
    repo.sh("git clone --bare . ../fetched");
    let (listener, served) = (TcpListener::bind("127.0.0.1:0").unwrap(), repo.outer.clone());
    let url = format!("git://{}/outer", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let socket = OwnedFd::from(listener.accept().unwrap().0);
        let mut daemon = Command::new("git");
        daemon.args(["daemon", "--inetd", "--export-all", "--log-destination=none"]);
        daemon.arg(format!("--base-path={}", served.display()));
        daemon.stdin(socket.try_clone().unwrap()).stdout(socket).status().unwrap()
    });
    let judge = Judge::new(&repo.workspace(&repo.outer.join("fetched")), frozen("")).unwrap();
    let judge = judge.fetched_from(&url);
    // The server answers once, so the second checkout must use what the first one fetched.
    for side in [Side::Base, Side::Candidate] {
        assert_eq!(output(&judge.checkout(&repo.head(), side).unwrap(), "cat lib/code"), "1");
    }
    server.join().unwrap();
}

#[test]
fn a_fetched_repository_gets_no_submodule_from_a_local_path() {
    let repo = Repo::new("").with_submodule();
    let judge = repo.judge("").fetched_from(repo.root.to_str().unwrap());
    let error = judge.checkout(&repo.head(), Side::Candidate).unwrap_err();
    assert!(is_of_change(&error, "transport 'file' not allowed"), "{error:?}");
}

#[test]
fn a_sha256_repository_is_checked_out() {
    let repo = Repo::new("");
    let commit = repo.commit("rm -rf .git; git init --object-format=sha256; echo a > a");
    assert_eq!(output(&repo.judge("").checkout(&commit, Side::Base).unwrap(), "git ls-files"), "a");
}

#[test]
fn pruning_spares_what_is_new_in_use_or_kept() {
    let repo = Repo::new("");
    let (judge, state) = (repo.judge(""), repo.workspace(&repo.root).state().unwrap());
    let busy = judge.checkout(&repo.head(), Side::Base).unwrap();
    let [kept, dropped] = [(); 2].map(|()| run(&busy, "true").log_path);
    output(&judge.checkout(&repo.head(), Side::Candidate).unwrap(), "mkdir -p a/b; chmod 0 a");
    assert_eq!(prune(&state, Duration::from_secs(3600), |_| false), Ok(Pruned::default()));
    let pruned = prune(&state, Duration::ZERO, |log| log == kept);
    assert_eq!(pruned, Ok(Pruned { checkouts: 1, logs: 2 }));
    assert_eq!([&kept, &dropped, busy.dir()].map(|path| path.exists()), [true, false, true]);
}
