//! Bounds the requests in flight. Each kind has a lane of its own, so a slow one holds up no other.

use std::collections::{HashSet, VecDeque};

use super::cache::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Probe,
    /// For JobManagers that have failed to answer, which would otherwise crowd out the rest.
    ProbeAgain,
    Blockers,
    Event,
    Patch,
}

impl Lane {
    fn width(self) -> usize {
        match self {
            Self::Probe => 16,
            Self::ProbeAgain | Self::Blockers | Self::Event | Self::Patch => 4,
        }
    }
}

#[derive(Default)]
pub struct Lanes([Traffic; 5]);

#[derive(Default)]
struct Traffic {
    running: Vec<Key>,
    queue: VecDeque<Key>,
    queued: HashSet<Key>,
}

impl Lanes {
    /// Refuses a resource that is in the lane already, and queues one that finds it full.
    pub fn enter(&mut self, lane: Lane, key: &Key) -> bool {
        let traffic = &mut self.0[lane as usize];
        if traffic.running.contains(key) {
            return false;
        }
        let has_room = traffic.running.len() < lane.width();
        if has_room {
            traffic.running.push(key.clone());
        } else if traffic.queued.insert(key.clone()) {
            traffic.queue.push_back(key.clone());
        }
        has_room
    }

    pub fn leave(&mut self, lane: Lane, key: &Key) {
        self.0[lane as usize].running.retain(|other| other != key);
    }

    /// The resource that has waited longest, if there is room for it.
    pub fn next_in_line(&mut self, lane: Lane) -> Option<Key> {
        let traffic = &mut self.0[lane as usize];
        if traffic.running.len() >= lane.width() {
            return None;
        }
        let key = traffic.queue.pop_front()?;
        traffic.queued.remove(&key);
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_lane_queues_each_resource_once_and_leaves_other_lanes_free() {
        let keys: Vec<Key> = (0..6).map(|n| Key::new("a", &n.to_string())).collect();
        let mut lanes = Lanes::default();
        let entered = keys
            .iter()
            .chain(&keys)
            .filter(|key| lanes.enter(Lane::Patch, key));
        assert_eq!(entered.count(), 4);
        assert_eq!(lanes.next_in_line(Lane::Patch), None);
        assert!(lanes.enter(Lane::Event, &keys[5]));

        lanes.leave(Lane::Patch, &keys[0]);
        let line: Vec<Key> = std::iter::from_fn(|| lanes.next_in_line(Lane::Patch)).collect();
        assert_eq!(line, keys[4..]);
    }
}
