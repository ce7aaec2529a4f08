//! A priority queue whose entries can be moved and removed, so that dead ones never pile up.

use crate::units::Instant;

const ABSENT: usize = usize::MAX;

/// Sorts by a number that is not negative, then by `order`: such floats sort as their bits do.
pub(super) fn rank(number: f64, order: u64) -> u128 {
    u128::from(number.abs().to_bits()) << 64 | u128::from(order)
}

/// The number that [`rank`] was given.
pub(super) fn ranked_number(rank: u128) -> f64 {
    f64::from_bits((rank >> 64) as u64)
}

/// A binary heap of small integers, each with a time. `first` is O(1), the rest O(log n).
#[derive(Default)]
pub(super) struct Queue {
    heap: Vec<(u128, usize)>,
    positions: Vec<usize>,
}

impl Queue {
    /// The earliest item; of those due together, the one with the lowest order.
    pub fn first(&self) -> Option<(Instant, usize)> {
        self.heap.first().map(|&(rank, item)| (Instant(ranked_number(rank)), item))
    }

    /// Adds or moves an item. One that is never due is left out.
    pub fn set(&mut self, item: usize, at: Instant, order: u64) {
        if at == Instant::NEVER {
            return self.remove(item);
        }
        if self.positions.len() <= item {
            self.positions.resize(item + 1, ABSENT);
        }
        let entry = (rank(at.0, order), item);
        match self.positions[item] {
            ABSENT => {
                self.heap.push(entry);
                self.sift(self.heap.len() - 1, entry);
            }
            position => self.sift(position, entry),
        }
    }

    pub fn remove(&mut self, item: usize) {
        let Some(position) = self.positions.get_mut(item).filter(|at| **at != ABSENT) else {
            return;
        };
        let hole = std::mem::replace(position, ABSENT);
        if let Some(last) = self.heap.pop().filter(|_| hole < self.heap.len()) {
            self.sift(hole, last);
        }
    }

    /// Moves the hole up or down to where `entry` belongs, and fills it.
    fn sift(&mut self, mut hole: usize, entry: (u128, usize)) {
        while hole > 0 && entry.0 < self.heap[(hole - 1) / 2].0 {
            self.put(hole, self.heap[(hole - 1) / 2]);
            hole = (hole - 1) / 2;
        }
        while let Some(left) = self.heap.get(2 * hole + 1) {
            let go_right = self.heap.get(2 * hole + 2).is_some_and(|right| right.0 < left.0);
            let child = 2 * hole + 1 + usize::from(go_right);
            if entry.0 <= self.heap[child].0 {
                break;
            }
            self.put(hole, self.heap[child]);
            hole = child;
        }
        self.put(hole, entry);
    }

    fn put(&mut self, position: usize, entry: (u128, usize)) {
        self.heap[position] = entry;
        self.positions[entry.1] = position;
    }
}
