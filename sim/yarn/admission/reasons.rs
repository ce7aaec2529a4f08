//! Why a container waits, in words.

use super::limits::Block;
use super::{Account, Book, Books};
use crate::yarn::{Resource, capacity, fair};

impl Books {
    /// The Capacity Scheduler rejects an application past its queue's maximum, where the Fair one lets it wait.
    /// `open` are the accounts of the applications that run or wait.
    pub fn rejection(&self, account: Account, open: impl Iterator<Item = Account> + Clone) -> Option<String> {
        let queues = |account| self.lineage(self.account(account).0);
        let count = |queue| open.clone().filter(|&other| queues(other).any(|index| index == queue)).count();
        let is_full = |&index: &usize| count(index) as u64 >= self.queues[index].queue.max_applications;
        let queue = &self.queues[queues(account).find(is_full).filter(|_| self.rules.fair.is_none())?].queue;
        Some(format!(
            "YARN rejects the application: queue {} already has its maximum of {} (maximum-applications)",
            queue.path, queue.max_applications
        ))
    }

    /// A sentence with the figures and the key that binds.
    pub fn describe(&self, block: Block, account: Account, amount: Resource) -> String {
        let (leaf, user, own) = self.account(account);
        let show = |amount| self.calculator.show(amount);
        let key = |queue: usize, capacity: &str, fair: &str| match self.rules.fair {
            Some(_) => format!("{}{}.{fair}", fair::PREFIX, self.queues[queue].queue.path),
            None => format!("{}{}.{capacity}", capacity::PREFIX, self.queues[queue].queue.path),
        };
        let (name, asked) = (&self.queues[leaf].queue.path, show(amount));
        let share_key = key(leaf, "maximum-am-resource-percent", "maxAMShare");
        let factor_key = key(leaf, "user-limit-factor", "");
        match block {
            Block::Maximum(index) => {
                let Book { queue, held } = &self.queues[index];
                let (held, most, key) = (
                    show(held.all),
                    show(self.maximum(index)),
                    key(index, "maximum-capacity", "maxResources"),
                );
                format!(
                    "queue {} holds {held}, and {asked} more would pass its maximum of {most} ({key})",
                    queue.path
                )
            }
            Block::Applications(index) => {
                let (queue, key) =
                    (&self.queues[index].queue, key(index, "maximum-applications", "maxRunningApps"));
                format!(
                    "queue {} already runs its maximum of {} applications ({key})",
                    queue.path, queue.max_applications
                )
            }
            Block::UserApplications(most) => {
                format!("user {user} already runs the maximum of {most} applications (maxRunningApps)")
            }
            Block::Masters(limit) => {
                let (held, limit) = (show(self.queues[leaf].held.masters), show(limit));
                format!(
                    "ApplicationMasters in queue {name} hold {held}, and {asked} more would pass their share of {limit} ({share_key})"
                )
            }
            Block::UserMasters(limit) => {
                let (held, limit) = (show(own.masters), show(limit));
                format!(
                    "the ApplicationMasters of user {user} hold {held}, and {asked} more would pass one user's share of {limit} in queue {name} ({share_key}, {factor_key})"
                )
            }
            Block::User(limit) => {
                let (held, limit) = (show(own.all), show(limit));
                format!(
                    "user {user} holds {held}, past the user limit of {limit} in queue {name} ({factor_key})"
                )
            }
        }
    }
}
