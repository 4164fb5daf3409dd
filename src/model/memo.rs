//! Memoisation whose results do not depend on the order of the questions.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

use crate::base::{Known, Unknown};

/// Works each value out once. Every value on a dependency cycle is unknown, whichever is asked for first.
pub struct Memo<K, V>(RefCell<HashMap<K, (Id, Known<V>)>>);

/// Counts the values in the order in which work on them began.
type Id = u64;

/// The state of Gabow's search for strongly connected components, shared by all memos of a thread.
#[derive(Default)]
struct Cycles {
    next: Id,
    /// Values that are being worked out, or that lead back to one that is.
    open: Vec<Id>,
    /// The first value of each open component, and whether the component is a cycle.
    roots: Vec<(Id, bool)>,
}

thread_local! {
    static CYCLES: RefCell<Cycles> = RefCell::default();
}

impl Cycles {
    fn begin(&mut self) -> Id {
        self.next += 1;
        self.open.push(self.next);
        self.roots.push((self.next, false));
        self.next
    }

    fn revisit(&mut self, id: Id) {
        if self.open.binary_search(&id).is_ok() {
            self.roots.retain(|(root, _)| *root <= id);
            self.roots.last_mut().expect("an open value has a root").1 = true;
        }
    }

    /// Whether the finished value lies on a cycle.
    fn end(&mut self, id: Id) -> bool {
        let Some((_, is_cycle)) = self.roots.pop_if(|(root, _)| *root == id) else { return true };
        self.open.retain(|open| *open < id);
        is_cycle
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    /// `what` names the value in the reason for a cycle.
    pub fn get(&self, key: K, what: &str, work: impl FnOnce() -> Known<V>) -> Known<V> {
        if let Some((id, value)) = self.0.borrow().get(&key) {
            CYCLES.with_borrow_mut(|cycles| cycles.revisit(*id));
            return value.clone();
        }
        let id = CYCLES.with_borrow_mut(Cycles::begin);
        let circular = Err(Unknown(format!("in this profile {what} depends on itself")));
        self.0.borrow_mut().insert(key.clone(), (id, circular.clone()));
        let value = work();
        if CYCLES.with_borrow_mut(|cycles| cycles.end(id)) {
            return circular;
        }
        self.0.borrow_mut().insert(key, (id, value.clone()));
        value
    }

    /// Gives a value that was worked out elsewhere.
    pub fn seed(&self, key: K, value: Known<V>) {
        let _ = self.get(key, "", || value);
    }

    pub fn was_asked_for(&self, key: &K) -> bool {
        self.0.borrow().contains_key(key)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// 0 uses the cycle of 1, 2 and 3, which uses 4. Each falls back on 0 for what is unknown.
    fn size(memo: &Memo<usize, usize>, node: usize) -> Known<usize> {
        let uses: [&[usize]; 5] = [&[1, 4], &[2, 3], &[1, 4], &[2], &[]];
        memo.get(node, "it", || {
            Ok(1 + uses[node].iter().map(|used| size(memo, *used).unwrap_or(0)).sum::<usize>())
        })
    }

    #[test]
    fn the_order_of_the_questions_changes_no_answer() {
        for order in (0..5).permutations(5) {
            let memo = Memo::default();
            order.iter().for_each(|node| drop(size(&memo, *node)));
            let sizes = (0..5).map(|node| size(&memo, node).ok()).collect_vec();
            assert_eq!(sizes, [Some(2), None, None, None, Some(1)], "{order:?}");
        }
    }
}
