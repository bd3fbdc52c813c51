//! Sorting tasks by their dependencies.

/// The numbers below `count` in order, except that each comes after all that it needs. In a cycle,
/// one of them has to come before something that it needs.
pub fn needs_first<'a>(count: usize, needs: impl Fn(usize) -> &'a Vec<usize>) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::with_capacity(count), vec![false; count]);
    let mut path = Vec::<(usize, std::slice::Iter<usize>)>::new();
    let mut roots = 0..count;
    loop {
        let next = match path.last_mut() {
            Some((_, rest)) => rest.next().copied(),
            None => roots.next(),
        };
        match next {
            Some(node) if std::mem::replace(&mut is_seen[node], true) => {}
            Some(node) => path.push((node, needs(node).iter())),
            None => match path.pop() {
                Some((done, _)) => order.push(done),
                None => return order,
            },
        }
    }
}
