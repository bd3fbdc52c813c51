//! A worker serves any repository that git does.

use super::Team;
use crate::support::postgres::SHARED;
use crate::support::{Repo, stdout};
use crate::tasks::{ANSWER, Project, standing};

fn team_with(hash: &str) -> Team {
    let mut project = Project::around(Repo::without_git());
    project.env.push(("WHETSTONE_DATABASE_URL", SHARED.database()));
    project.git(["init", "-b", "main", "--object-format", hash]);
    project.commit("Begin");
    project.configure("");
    project.git(["tag", "--annotate", "--message", "First", "v1"]);
    let (origin, mut host) = (project.outer.join("origin.git"), Repo::without_git());
    host.env = project.env.clone();
    project.git(["clone", "--bare", ".", origin.to_str().unwrap()]);
    Team { base: project.git(["rev-parse", "HEAD"]), project, origin, host }
}

#[test]
fn a_worker_has_the_tags_with_either_hash_and_where_git_does_not_look_for_bare_repositories() {
    for hash in ["sha1", "sha256"] {
        let team = team_with(hash);
        let task = team.project.add_check(&format!("{ANSWER} && git describe | grep ^v1-1-"));
        let server = team.serve();
        let [agent, bridge] = ["agent", "bridge"].map(|role| server.bearer(team.token(role, role)));
        team.project.solve();
        agent.hand_in(&task, &team.base, &team.push());

        let machine = Repo::without_git();
        machine.git(["config", "--global", "safe.bareRepository", "explicit"]);
        stdout(team.bridge(&machine, &bridge).arg("--until-idle"));
        assert_eq!(standing(&agent.verdict(&task)), "accepted: c1 pass", "{hash}");
    }
}
