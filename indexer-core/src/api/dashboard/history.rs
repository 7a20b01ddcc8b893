//! How many rows a table of events has over time, for its chart.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use supra_indexer_model::built_in::{BLOCK_HEIGHT, BLOCK_TIME};
use supra_indexer_model::table::Backend;

use crate::DbConnection;
use crate::api::budget::Budget;
use crate::api::reader::Purpose;
use crate::api::reply::Unsent;
use crate::api::request::{Answer, Request};
use crate::query::parse::Parameters;
use crate::query::{Order, QueryError, Relation, RowQuery};
use crate::value::Cell;

/// Only so many of the newest rows are counted, so that the chart is quick on a table of any size.
const MAX_ROWS: usize = 50_000;
const MAX_BARS: i64 = 150;
const DAY: i64 = 86_400;
/// The widths of a bar that are shorter than a day, in seconds.
const PARTS_OF_DAY: [i64; 16] =
    [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 21_600, 43_200];

pub(super) struct History {
    rows: RowQuery,
    height_column: usize,
    time_column: Option<usize>,
}

/// What the bars are laid out by.
#[derive(Clone, Copy)]
enum Axis {
    Seconds,
    Blocks,
}

impl History {
    /// All `parameters` are filters.
    pub fn parse(relation: &Arc<Relation>, parameters: Parameters) -> Result<Self, QueryError> {
        let height_column = relation.find_column(BLOCK_HEIGHT.name)?;
        let time_column = relation.position_of(BLOCK_TIME);
        let rows = RowQuery {
            filters: parameters.into_filters(relation)?,
            order: Order::by_key(relation, true),
            columns: [height_column].into_iter().chain(time_column).collect(),
            limit: MAX_ROWS,
            ..RowQuery::new(relation)
        };
        Ok(Self { rows, height_column, time_column })
    }
}

impl Request for History {
    fn purpose(&self) -> Purpose {
        Purpose::Search
    }

    fn advice(&self, backend: Backend) -> Option<String> {
        self.rows.advice(backend)
    }

    fn answer(self, connection: &mut DbConnection<'_>, budget: &Budget) -> Answer {
        let (mut heights, mut seconds) = (Vec::new(), Vec::new());
        let has_older_rows = self.rows.read(connection, budget.reply_bytes, |cells| {
            heights.push(cells[self.height_column].place_in_chain());
            if let Some(Cell::Time(time)) = self.time_column.map(|column| &cells[column]) {
                seconds.push(time.unix_micros() / 1_000_000);
            }
            true
        })?;
        // On Solana a block may have no time.
        let has_all_times = self.time_column.is_some() && seconds.len() == heights.len();
        let (axis, places) =
            if has_all_times { (Axis::Seconds, seconds) } else { (Axis::Blocks, heights) };
        let (width, mut counts) = count(axis, &places);
        // The oldest bar would lack some of its rows.
        if has_older_rows && counts.len() > 1 {
            counts.pop_first();
        }

        let bars = counts.iter().map(|(start, count)| json!([start, count]).to_string());
        let members = [
            ("is_by_time", has_all_times.into()),
            ("width", width.into()),
            ("has_older_rows", has_older_rows.into()),
        ];
        Ok(Ok(Unsent::list(&Vec::from_iter(bars), &members, budget.empty_share())))
    }
}

/// The width of a bar, and by the start of each how many of `places` it has. Empty bars are included.
fn count(axis: Axis, places: &[i64]) -> (i64, BTreeMap<i64, u64>) {
    let (Some(first), Some(last)) = (places.iter().min(), places.iter().max()) else {
        return (1, BTreeMap::new());
    };
    let width = axis.width_for(last.saturating_sub(*first));
    let mut counts =
        BTreeMap::from_iter((first / width..=last / width).map(|bar| (bar * width, 0)));
    for place in places {
        *counts.entry(place / width * width).or_default() += 1;
    }
    (width, counts)
}

impl Axis {
    /// The least round width with which [`MAX_BARS`] cover `span`.
    fn width_for(self, span: i64) -> i64 {
        let (small_widths, unit) = match self {
            Self::Seconds => (&PARTS_OF_DAY[..], DAY),
            Self::Blocks => (&[][..], 1),
        };
        let powers_of_ten = std::iter::successors(Some(unit), |width| width.checked_mul(10));
        let large_widths = powers_of_ten.flat_map(|it| [1, 2, 5].map(|by| it.saturating_mul(by)));
        let mut widths = small_widths.iter().copied().chain(large_widths);
        widths.find(|width| span / width < MAX_BARS).unwrap_or(i64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_have_round_widths_and_keep_their_gaps() {
        let (width, counts) = count(Axis::Seconds, &[7_290, 7_201, 7_200, 60]);
        assert_eq!((width, counts.len()), (60, 121));
        assert_eq!([60, 120, 7_200, 7_260].map(|start| counts[&start]), [1, 0, 2, 1]);
        assert_eq!(count(Axis::Blocks, &[0, 7_290]).0, 50);
        assert_eq!(count(Axis::Blocks, &[0, i64::MAX]).1.values().sum::<u64>(), 2);
    }
}
