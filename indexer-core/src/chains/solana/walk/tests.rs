//! Walks over a fake node, in virtual time.

use super::*;
use crate::chains::solana::fake_node::{FakeNetwork, FakeNode, PROGRAM, TIP, entry, slot};

fn walk_of(network: &FakeNetwork) -> Walk<FakeNode> {
    Walk::new(Arc::clone(&network.nodes), PROGRAM.to_owned())
}

async fn stretch(walk: &Walk<FakeNode>, saved: &BySlot, first: Height) -> Result<Stretch, Error> {
    walk.stretch(&Bookmarks::InMemory(saved), first, TIP, Lane::Backfill).await
}

fn slots(stretch: &Stretch) -> impl Iterator<Item = i64> {
    stretch.listed.iter().map(|listed| listed.slot.to_i64())
}

#[tokio::test(start_paused = true)]
async fn a_long_history_comes_oldest_first_in_stretches_of_bounded_length() {
    let network = FakeNetwork::with_history_to(4_500).await;
    let walk = walk_of(&network);
    let saved = BySlot::default();
    let mut listed = Vec::new();
    let mut next = slot(10);
    while next <= TIP {
        let stretch = stretch(&walk, &saved, next).await.unwrap();
        assert!(stretch.listed.len() <= 2 * PAGE_SIGNATURES);
        listed.extend(slots(&stretch));
        next = stretch.through.next();
    }
    assert!(listed.into_iter().eq(10..=4_500));
}

#[tokio::test(start_paused = true)]
async fn a_later_run_goes_on_from_a_bookmark_and_not_from_the_tip() {
    let network = FakeNetwork::with_history_to(9_500).await;
    let saved = BySlot::default();
    let first_run = stretch(&walk_of(&network), &saved, slot(10)).await.unwrap();
    assert!(network.state().lists_sent >= 10);

    network.state().lists_sent = 0;
    let second_run = stretch(&walk_of(&network), &saved, slot(10)).await.unwrap();
    assert!(slots(&second_run).eq(slots(&first_run)));
    assert_eq!(network.state().lists_sent, 1);
}

#[tokio::test(start_paused = true)]
async fn a_bookmark_that_the_node_does_not_know_is_forgotten() {
    let network = FakeNetwork::with_history_to(50).await;
    let saved = BySlot::new([(slot(30), "of another chain".to_owned())].into());
    let stretch = stretch(&walk_of(&network), &saved, slot(10)).await.unwrap();
    assert!(slots(&stretch).eq(10..=50));
    assert!(saved.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_node_that_never_goes_past_its_first_page_ends_the_walk() {
    let network = FakeNetwork::with_history_to(1_500).await;
    network.state().knows_no_cursor = true;
    let error = stretch(&walk_of(&network), &BySlot::default(), slot(10)).await.err().unwrap();
    assert!(error.problem().contains("further back"), "{error}");
}

#[test]
fn a_slot_is_ordered_by_index_only_if_every_entry_has_one() {
    let order = |indexes: [Option<u32>; 3]| {
        let entries =
            ["c", "b", "a"].into_iter().zip(indexes).map(|(signature, transaction_index)| {
                SignatureInfo { signature: signature.into(), transaction_index, ..entry(7) }
            });
        let listed = in_chain_order(entries.collect());
        assert!(listed.iter().map(|listed| listed.position).eq(0..3));
        String::from_iter(listed.iter().map(|listed| &*listed.signature))
    };
    assert_eq!(order([Some(5), Some(90), Some(40)]), "cab");
    assert_eq!(order([Some(5), None, Some(40)]), "abc");
}
