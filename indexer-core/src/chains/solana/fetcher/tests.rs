//! When a transaction is given up, against a fake node and in virtual time.

use tokio::time::{sleep, timeout};

use super::*;
use crate::ErrorKind;
use crate::chains::solana::fake_node::{FakeNetwork, FakeNode, PROGRAM, slot};

const MINUTE: Duration = Duration::from_secs(60);

async fn connect() -> (FakeNetwork, Fetcher<FakeNode>) {
    let network = FakeNetwork::with_history_to(0).await;
    let filter = TransactionFilter::of_transactions(PROGRAM);
    let fetcher = Fetcher::new(Arc::clone(&network.nodes), Arc::new([filter]), 1);
    (network, fetcher)
}

async fn fetch(fetcher: &Fetcher<FakeNode>, signature: &str, at: i64) -> Result<Fetched, Error> {
    fetcher.fetch(slot(at), signature.into(), Lane::Backfill).await
}

fn is_given_up(fetched: &Fetched) -> bool {
    matches!(fetched.outcome, FetchOutcome::GivenUp(_))
}

#[tokio::test(start_paused = true)]
async fn a_transaction_is_soon_given_up_if_the_node_serves_others_of_its_age() {
    let (network, fetcher) = connect().await;
    network.state().absent.push("lost");
    fetch(&fetcher, "neighbour", 100).await.unwrap();
    let fetched = timeout(MINUTE, fetch(&fetcher, "lost", 101)).await.unwrap().unwrap();
    assert!(is_given_up(&fetched) && fetched.concerns(0));
}

#[tokio::test(start_paused = true)]
async fn an_old_transaction_is_waited_for_while_only_new_ones_are_served() {
    let (network, fetcher) = connect().await;
    network.state().absent.push("old");
    fetch(&fetcher, "new", 900_000).await.unwrap();
    let began = Instant::now();
    assert!(is_given_up(&fetch(&fetcher, "old", 100).await.unwrap()));
    assert!(began.elapsed() >= LONGEST_ARCHIVE_OUTAGE);
}

#[tokio::test(start_paused = true)]
async fn an_outage_of_any_kind_is_waited_out() {
    for fault in [Fault::Down("502".to_owned()), Fault::Busy("500".to_owned())] {
        let (network, fetcher) = connect().await;
        fetch(&fetcher, "before", 100).await.unwrap();
        network.state().outage = Some(fault);
        let recover = async {
            sleep(30 * MINUTE).await;
            network.state().outage = None;
        };
        let (fetched, ()) = tokio::join!(fetch(&fetcher, "during", 101), recover);
        assert!(!is_given_up(&fetched.unwrap()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_transaction_that_was_pruned_since_it_was_listed_is_an_error_and_not_a_gap() {
    let (network, fetcher) = connect().await;
    fetch(&fetcher, "kept", 200).await.unwrap();
    network.state().absent.push("pruned");
    network.state().oldest = slot(150);
    let error = fetch(&fetcher, "pruned", 100).await.err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Pruned);
}

#[tokio::test(start_paused = true)]
async fn missing_inner_instructions_are_asked_for_a_few_times_more() {
    for (incomplete_replies, stays_incomplete) in [(EXTRA_TRIES, false), (usize::MAX, true)] {
        let (network, fetcher) = connect().await;
        network.state().incomplete_replies = incomplete_replies;
        let fetched = fetch(&fetcher, "partial", 100).await.unwrap();
        assert_eq!(fetched.outcome.transaction().unwrap().lacks_inner, stays_incomplete);
        assert_eq!(network.state().transactions_asked, 1 + EXTRA_TRIES);
    }
}
