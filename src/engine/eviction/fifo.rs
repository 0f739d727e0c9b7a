//! The queues of S3-FIFO (Yang and others, "FIFO queues are all you need for cache eviction",
//! SOSP 2023). Newcomers pass through a small queue, and only those that are hit meanwhile, or
//! that were evicted from it lately, reach the main one. So one long scroll flushes only itself.

use std::collections::VecDeque;

use crate::engine::handles::Cached;

const GHOSTS: usize = 1 << 14;

/// A small and a main queue of handles, and the memory of what left the small one.
#[derive(Default)]
pub(super) struct Fifo {
    queues: [VecDeque<Cached>; 2],
    /// By a key's hash: more of that hash, and the count of ghosts when it became one.
    ghosts: Vec<(u32, u32)>,
    count: u32,
}

impl Fifo {
    pub(super) fn push(&mut self, main: bool, handle: Cached) {
        self.queues[usize::from(main)].push_back(handle);
    }

    /// The oldest of the main or the small queue, or else of the other.
    pub(super) fn pop(&mut self, main: bool) -> Option<Cached> {
        [main, !main].into_iter().find_map(|main| self.queues[usize::from(main)].pop_front())
    }

    pub(super) fn add_ghost(&mut self, hash: u64) {
        self.ghosts.resize(GHOSTS, (0, 0));
        self.count = self.count.wrapping_add(1);
        self.ghosts[hash as usize % GHOSTS] = ((hash >> 32) as u32, self.count);
    }

    /// Whether the key left lately: within as many evictions as the queues hold.
    pub(super) fn is_ghost(&self, hash: u64) -> bool {
        let held = self.queues[0].len() + self.queues[1].len();
        let is_it = |&(check, count): &(u32, u32)| {
            check == (hash >> 32) as u32 && self.count.wrapping_sub(count) as usize <= held
        };
        self.ghosts.get(hash as usize % GHOSTS).is_some_and(is_it)
    }
}
