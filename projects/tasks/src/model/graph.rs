//! Finding cycles among dependencies.

use std::collections::HashMap;
use std::hash::Hash;

use whetstone_core::Result;

/// The cycles that can be reached from `roots`. In each, every node needs the next and the last
/// needs the first; without each of those last edges, no cycle is left.
pub fn cycles<Node: Clone + Eq + Hash>(
    roots: impl IntoIterator<Item = Node>,
    mut needs: impl FnMut(&Node) -> Result<Vec<Node>>,
) -> Result<Vec<Vec<Node>>> {
    let mut found = Vec::new();
    // A node's place on the path, or `None` once all that it needs has been seen.
    let mut seen: HashMap<Node, Option<usize>> = HashMap::new();
    let mut path: Vec<(Node, std::vec::IntoIter<Node>)> = Vec::new();
    let mut roots = roots.into_iter();
    loop {
        let next = match path.last_mut() {
            Some((_, rest)) => rest.next(),
            None => roots.next(),
        };
        let Some(node) = next else {
            let Some((done, _)) = path.pop() else { return Ok(found) };
            seen.insert(done, None);
            continue;
        };
        match seen.get(&node) {
            Some(Some(place)) => {
                found.push(path[*place..].iter().map(|(it, _)| it.clone()).collect())
            }
            Some(None) => {}
            None => {
                seen.insert(node.clone(), Some(path.len()));
                let rest = needs(&node)?.into_iter();
                path.push((node, rest));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_set;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::cycles;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn cycles_are_real_and_cutting_them_leaves_an_order(
            mut edges in btree_set((0..8, 0..8), 0..20),
        ) {
            let needs = |node: &i32| Ok(edges.iter().filter(|e| e.0 == *node).map(|e| e.1).collect());
            let found = cycles(0..8, needs).unwrap();
            for cycle in &found {
                prop_assert!(cycle.windows(2).all(|pair| edges.contains(&(pair[0], pair[1]))));
            }
            for cycle in &found {
                prop_assert!(edges.remove(&(cycle[cycle.len() - 1], cycle[0])));
            }
            for _ in 0..8 {
                let waiting: Vec<_> = edges.iter().map(|edge| edge.0).collect();
                edges.retain(|edge| waiting.contains(&edge.1));
            }
            prop_assert!(edges.is_empty());
        }
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let found = cycles([0], |node| Ok(vec![(node + 1) % 100_000])).unwrap();
        assert_eq!(found.iter().map(Vec::len).collect::<Vec<_>>(), [100_000]);
    }
}
