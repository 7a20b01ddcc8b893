//! Who should run what. Every replica works this out for itself, and they agree.

use std::collections::BTreeMap;

use crate::db::replicas::Member;

/// Spreads jobs evenly over the members that can run them, and moves as few as it can.
///
/// `holders` has each job's present holder. A job that no member can run is left out.
pub(super) fn assign<'a>(
    holders: &BTreeMap<&'a str, i32>,
    members: &[Member],
) -> BTreeMap<&'a str, i32> {
    let eligible = |job: &'a str| {
        members.iter().filter(move |member| member.jobs.contains(job)).map(|member| member.id)
    };
    let mut plan = holders.clone();
    plan.retain(|job, holder| eligible(job).any(|id| id == *holder));
    loop {
        let load = |id: i32| plan.values().filter(|holder| **holder == id).count();
        let with_idlest =
            |job: &&'a str| Some((*job, eligible(job).min_by_key(|id| (load(*id), *id))?));
        let unplaced =
            holders.keys().filter(|job| !plan.contains_key(*job)).filter_map(with_idlest);
        let crowded =
            plan.keys().filter_map(with_idlest).filter(|(job, id)| load(plan[job]) > load(*id) + 1);
        let Some((job, id)) = unplaced.chain(crowded).next() else { return plan };
        plan.insert(job, id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_that_act_in_any_order_settle_on_an_even_spread_with_few_moves() {
        let names: Vec<_> = (0..12).map(|n| format!("job {n}")).collect();
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (count, are_alike) = (random.i32(1..6), random.bool());
            let member = |id| {
                let jobs = names.iter().filter(|_| are_alike || random.bool()).cloned().collect();
                Member { id, jobs, ..Member::default() }
            };
            let members: Vec<_> = (1..=count).map(member).collect();
            let mut holders: BTreeMap<_, _> =
                names.iter().map(|job| (&**job, random.i32(0..8))).collect();

            let mut moves = 0;
            for _ in 0..200 {
                let id = random.i32(1..=count);
                for (job, _) in assign(&holders, &members).into_iter().filter(|(_, to)| *to == id) {
                    moves += usize::from(holders.insert(job, id) != Some(id));
                }
            }
            let plan = assign(&holders, &members);
            let load = |id: i32| plan.values().filter(|holder| **holder == id).count();
            for (job, holder) in &holders {
                let eligible: Vec<_> =
                    members.iter().filter(|member| member.jobs.contains(*job)).collect();
                assert!(
                    eligible.is_empty() || eligible.iter().any(|member| member.id == *holder),
                    "seed {seed}"
                );
                assert!(
                    eligible.iter().all(|member| load(*holder) <= load(member.id) + 1),
                    "seed {seed}"
                );
            }
            assert!(moves <= names.len() * if are_alike { 1 } else { 2 }, "seed {seed}");
        }
    }
}
