//! Which rows are trained on, and which are held out.

use std::collections::HashMap;

use autoassoc_api::{Error, Result};

use super::factor::Factor;
use super::role::Role;

/// The rows of each role, counted from 0 and in the dataset's order. A row in a gap has no role.
#[derive(Clone)]
pub struct Partition {
    pub(crate) train: Vec<usize>,
    pub(crate) validation: Vec<usize>,
    pub(crate) calibration: Vec<usize>,
    pub(crate) test: Vec<usize>,
}

impl Partition {
    /// Each role with its rows, in their order in time.
    pub fn by_role(&self) -> [(Role, &[usize]); 4] {
        [
            (Role::Train, &self.train),
            (Role::Validation, &self.validation),
            (Role::Calibration, &self.calibration),
            (Role::Test, &self.test),
        ]
    }

    /// The role of each of that many rows.
    pub(crate) fn roles(&self, count: usize) -> Vec<Option<Role>> {
        let mut roles = vec![None; count];
        for (role, rows) in self.by_role() {
            for &row in rows {
                roles[row] = Some(role);
            }
        }
        roles
    }

    /// Refuses a group that has rows in two roles.
    pub(super) fn check_groups(&self, groups: &Factor) -> Result<()> {
        let mut first_roles = HashMap::new();
        for (role, rows) in self.by_role() {
            for &row in rows {
                let first = *first_roles.entry(groups.codes[row]).or_insert(role);
                if first != role {
                    let (group, first, second) = (groups.level(row), first.name(), role.name());
                    let cause = format!("the group `{group}` has both {first} and {second} rows");
                    let fix = "mark all of a group's rows alike, or remove `group` and `score_by`";
                    return Err(Error::setting("split_column", format!("{cause}; {fix}")));
                }
            }
        }
        Ok(())
    }

    /// Refuses groups that overlap in time across a cut, among the roles up to `last`.
    ///
    /// `order` has the rows from the earliest to the latest.
    pub(super) fn check_chronology(&self, order: &[usize], groups: &Factor, last: Role) -> Result<()> {
        let roles = self.roles(order.len());
        let with_role = |&row: &usize| Some((row, roles[row].filter(|&role| role <= last)?));
        let used: Vec<(usize, Role)> = order.iter().filter_map(with_role).collect();
        let Some(&[(held, held_role), (later, later_role)]) = used.windows(2).find(|pair| pair[0].1 > pair[1].1) else {
            return Ok(());
        };
        let cause = format!(
            "the rows have times, so the latest are held out, but the groups overlap in time: the {} group `{}` has rows later than some of the {} group `{}`",
            later_role.name(),
            groups.level(later),
            held_role.name(),
            groups.level(held)
        );
        let fix = "make `split` \"grouped\" (--split grouped) to hold out whole groups, \
                   or name the column as `series` and not as `group` to hold out the later rows of each";
        Err(Error::setting("split", format!("{cause}; {fix}")))
    }
}
