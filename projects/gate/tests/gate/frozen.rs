//! The frozen settings, and the state that keeps them.

use std::fs;

use whetstone_core::{Code, Workspace};
use whetstone_gate::Frozen;
use whetstone_repo::Git;

use crate::support::frozen;

#[test]
fn worktrees_share_state_a_moved_repository_keeps_it_and_its_loss_is_noticed() {
    let dir = tempfile::tempdir().unwrap();
    let open = |name: &str| {
        Workspace::at(&dir.path().join(name)).unwrap().with_state_home(&dir.path().join("state"))
    };
    Git::at(dir.path()).text(["init", "main"]).unwrap();
    let git = Git::at(open("main").root());
    git.text(["-c", "user.name=t", "-c", "user.email=t@t", "commit", "--allow-empty", "-m", "a"])
        .unwrap();
    git.text(["worktree", "add", "--detach", "../linked é"]).unwrap();
    assert!(open("main").existing_state().unwrap().is_none());

    let frozen = frozen("[[gate.check]]\nid = 'unit'\nrun = 'make test'");
    frozen.store(&open("linked é").state().unwrap()).unwrap();
    fs::rename(dir.path().join("main"), dir.path().join("moved")).unwrap();
    let state = open("moved").state().unwrap();
    assert_eq!(Frozen::load(&open("moved")).unwrap(), Some(frozen));
    assert_eq!(open("moved").lost_state_notice(), None);

    let edited = fs::read_to_string(state.frozen_path()).unwrap().replace("make test", "true");
    fs::write(state.frozen_path(), edited).unwrap();
    assert_eq!(Frozen::load(&open("moved")).unwrap_err().code, Code::StateDamaged);

    fs::remove_dir_all(state.dir()).unwrap();
    assert!(open("moved").lost_state_notice().unwrap().contains("is gone"));
}
