//! Which lists are believed, against a fake node and in virtual time.

use super::*;
use crate::ErrorKind;
use crate::chains::solana::fake_node::{FakeNetwork, FakeNode, PROGRAM, TIP, entry, slot};

fn pages_of(network: &FakeNetwork) -> Pages<FakeNode> {
    Pages::new(Arc::clone(&network.nodes), PROGRAM.to_owned())
}

fn request(cursor: Option<&Cursor>) -> PageRequest<'_> {
    PageRequest { cursor, first: slot(1), last: TIP, lane: Lane::Backfill }
}

fn slots(page: &Page) -> Vec<i64> {
    page.entries.iter().map(|entry| entry.slot.to_i64()).collect()
}

/// The cursor at the slot `number`, whose page must begin with the slot before.
fn cursor_at(number: i64) -> Cursor {
    Cursor::after(&[entry(number), entry(number - 1)]).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_page_that_does_not_continue_from_its_cursor_is_asked_for_again() {
    let network = FakeNetwork::with_history_to(9).await;
    let empty = Vec::new();
    let skipping = vec![entry(3), entry(2)];
    let repeating = vec![entry(5), entry(4)];
    let unsorted = vec![entry(4), entry(2), entry(3)];
    network.state().wrong_lists = [empty, skipping, repeating, unsorted].into();
    let page = pages_of(&network).get(request(Some(&cursor_at(5)))).await.unwrap().unwrap();
    assert_eq!(slots(&page), [4, 3, 2, 1]);
}

#[tokio::test(start_paused = true)]
async fn the_end_of_a_list_is_believed_only_once_it_has_been_repeated() {
    let network = FakeNetwork::with_history_to(9).await;
    let pages = pages_of(&network);
    network.state().wrong_lists = vec![vec![entry(4)]; EXTRA_TRIES].into();
    let page = pages.get(request(Some(&cursor_at(5)))).await.unwrap().unwrap();
    assert_eq!((slots(&page), page.history_start), (vec![4, 3, 2, 1], None));

    network.state().lists_sent = 0;
    let end = pages.get(request(Some(&cursor_at(2)))).await.unwrap().unwrap();
    assert_eq!(end.history_start, Some(Height::GENESIS));
    assert_eq!(network.state().lists_sent, 1 + EXTRA_TRIES);
}

#[tokio::test(start_paused = true)]
async fn a_list_that_ends_where_the_node_has_pruned_is_not_the_end() {
    let network = FakeNetwork::with_history_to(9).await;
    network.state().oldest = slot(4);
    let error = pages_of(&network).get(request(Some(&cursor_at(5)))).await.err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Pruned);
}

#[tokio::test(start_paused = true)]
async fn an_empty_list_is_not_believed_of_a_program_that_has_had_signatures() {
    let network = FakeNetwork::with_history_to(3).await;
    let pages = pages_of(&network);
    pages.get(PageRequest { last: slot(3), ..request(None) }).await.unwrap();
    network.state().wrong_lists = vec![Vec::new(); 3 * EXTRA_TRIES].into();
    let page = pages.get(request(None)).await.unwrap().unwrap();
    assert_eq!(slots(&page), [3, 2, 1]);
}

#[tokio::test(start_paused = true)]
async fn two_walks_that_want_one_page_cause_one_request() {
    let network = FakeNetwork::with_history_to(9).await;
    let pages = pages_of(&network);
    let (one, other) = tokio::join!(pages.get(request(None)), pages.get(request(None)));
    assert!(Arc::ptr_eq(&one.unwrap().unwrap(), &other.unwrap().unwrap()));
    assert_eq!(network.state().lists_sent, 1);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_cursor_is_given_up_after_a_few_tries() {
    let network = FakeNetwork::with_history_to(9).await;
    assert!(pages_of(&network).get(request(Some(&cursor_at(70)))).await.unwrap().is_none());
    assert_eq!(network.state().lists_sent, TRIES_PER_CURSOR as usize);
}
