//! Scoring the lists of another system.

use itemcf_engine::{Block, Entry, Texts};

use super::{Judge, Judged};
use crate::read::{Listing, for_each_listed};
use crate::{Error, Result};

/// An item that neither the training nor the test rows have. It takes up a place all the same.
const UNKNOWN: u32 = u32::MAX;

/// Without the mark that CSV results put before an id that a spreadsheet would run.
fn unguarded(id: &[u8]) -> &[u8] {
    id.strip_prefix(b"'").unwrap_or(id)
}

pub(super) fn judge(judge: &Judge, name: &str, files: &Listing) -> Result<Judged> {
    let (test, mut owners, mut entries) = (judge.test, Texts::default(), Vec::new());
    for_each_listed(files, &mut |user, item, key| {
        if owners.is_empty() || owners.get(owners.len() - 1) != user {
            owners.push(user);
        }
        let item = test.find_item(item).or_else(|| test.find_item(unguarded(item)));
        entries.push((owners.len() - 1, key, item.unwrap_or(UNKNOWN)));
    })?;
    let mut users = test.train.users.find(owners.iter())?;
    if owners.iter().any(|id| id != unguarded(id)) {
        let others = test.train.users.find(owners.iter().map(unguarded))?;
        users.iter_mut().zip(others).for_each(|(user, other)| *user = user.or(other));
    }
    let numbered = |(owner, key, item): (usize, f64, u32)| Some((users[owner]?, key, item));
    let mut entries: Vec<_> = entries.into_iter().filter_map(numbered).collect();
    if entries.iter().all(|&(.., item)| item == UNKNOWN) {
        return Err(Error::Value(format!(
            "{name} lists no known item for any known user\n  hint: check that it spells ids as the ratings do"
        )));
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));

    let mut rest = &entries[..];
    judge.gather(|marks, deliver| {
        for users in test.liked.blocks().iter().map(|block| block.row_range()) {
            let mut lists = Block::new(users.start, 0);
            for user in users {
                let own = rest.split_off(..rest.iter().take_while(|entry| entry.0 == user).count());
                let listed = own.unwrap_or_default().iter().take(judge.top);
                lists.push_row(|out| out.extend(listed.map(|&(.., item)| Entry::new(item, 0.0))));
            }
            deliver(judge.block(&lists, marks)?);
            judge.engine.cancel().check()?;
        }
        Ok(())
    })
}
