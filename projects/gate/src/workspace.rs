//! A checkout for an agent to work in, which is set up and cached as the gate's own are.

use std::path::Path;

use whetstone_core::{Cancel, Result};
use whetstone_repo::{Commit, Mirror};

use crate::slot::Slot;
use crate::{Checkout, Evidence, Judge};

/// The checkout in `tree`, whose records are in the folder `home`, out of its occupant's reach.
pub fn mirror(tree: &Path, home: &Path) -> Mirror {
    Mirror::new(tree.to_owned(), home.join("control"))
}

/// Makes that checkout hold `commit`, and runs the gate's `setup` in it. Gives evidence if that fails.
pub fn prepare(
    judge: &Judge,
    tree: &Path,
    home: &Path,
    commit: &Commit,
    cancel: &Cancel,
) -> Result<Option<Evidence>> {
    let mut checkout = Checkout::new(judge, Slot::for_tree(home, tree)?, commit, false);
    checkout.reset(commit)?;
    let failure = checkout.set_up(cancel)?;
    // What the setup has made, and what builds will, is no part of anyone's work.
    let (gate, mirror) = (&judge.frozen.gate, mirror(tree, home));
    let mut not_work: Vec<_> = gate.cache.iter().map(|dir| dir.as_ref().to_owned()).collect();
    if gate.setup.is_some() {
        not_work.extend(mirror.untracked_tops()?);
    }
    mirror.ignore(&not_work)?;
    Ok(failure)
}
