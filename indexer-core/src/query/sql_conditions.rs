//! Conditions in SQL, such that both databases give the same answer.

use supra_indexer_model::table::Backend;

use super::sql::{Scope, of_parent};
use super::{Condition, JsonTest, Link, LinkedCount, Measure, Relation, Sign, Test};
use crate::db::select::Select;
use crate::value::Cell;

impl Scope<'_> {
    /// Adds ` AND condition` for each of `conditions`.
    pub fn require_all<'c>(
        self,
        select: &mut Select,
        conditions: impl IntoIterator<Item = &'c Condition>,
    ) {
        for condition in conditions {
            self.add(select.sql(" AND "), condition);
        }
    }

    fn add(self, select: &mut Select, condition: &Condition) {
        match condition {
            Condition::Column(column, test) => self.test(select, *column, test),
            Condition::Like(column, pattern) => {
                let (operator, pattern) = pattern.sql(self.backend);
                select.sql(&format!("{} {operator} ", self.name(*column)));
                select.bind(Cell::Text(pattern.into()));
            }
            Condition::Json(column, test) => self.test_json(select, *column, test),
            Condition::All(conditions) => {
                self.require_all(select.sql("(true"), conditions);
                select.sql(")");
            }
            Condition::Any(conditions) => {
                select.sql("(false");
                for condition in conditions {
                    self.add(select.sql(" OR "), condition);
                }
                select.sql(")");
            }
            Condition::Not(condition) => {
                self.add(select.sql("NOT ("), condition);
                select.sql(")");
            }
            Condition::Related(link, conditions) => self.related(select, link, conditions),
            Condition::Count(count, conditions) => self.count(select, count, conditions),
        }
    }

    fn test(self, select: &mut Select, column: usize, test: &Test) {
        let name = self.name(column);
        match test {
            Test::Is(values) | Test::In(values) => self.is_any(select, column, values),
            Test::IsParents(position) => {
                select.sql(&format!("{name} = {}", of_parent(*position)));
            }
            Test::NotIn(values) => {
                select.sql(&format!("{name} IS NOT NULL AND NOT "));
                self.is_any(select, column, values);
            }
            Test::Compare(sign, value) => self.compare(select, column, *sign, value),
            Test::IsNull(is_null) => {
                select.sql(&name).sql(if *is_null { " IS NULL" } else { " IS NOT NULL" });
            }
            Test::Prefix(starts) => {
                let begins_with = |select: &mut Select, start: &String| {
                    self.compare(select, column, Sign::AtLeast, &Cell::Text(start.clone().into()));
                    if let Some(end) = first_text_past(start) {
                        self.compare(
                            select.sql(" AND "),
                            column,
                            Sign::Less,
                            &Cell::Text(end.into()),
                        );
                    }
                };
                select.sql("(").join(" OR ", starts, begins_with).sql(")");
            }
        }
    }

    pub fn compare(self, select: &mut Select, column: usize, sign: Sign, value: &Cell<'static>) {
        select.sql(&format!("{} {} ", self.in_order(column), sign.sql()));
        self.bind_in_order(select, column, value);
    }

    fn is_any(self, select: &mut Select, column: usize, values: &[Cell<'static>]) {
        let name = self.name(column);
        let bind = |select: &mut Select, value| self.bind(select, column, value);
        match (self.backend, values) {
            (_, []) => select.sql("false"),
            (Backend::Sqlite, [Cell::Json(_), ..]) => {
                let bind = |select: &mut Select, value: &Cell<'static>| {
                    select.bind_in("__canonical_json(?)", value.clone());
                };
                select.sql(&format!("(__canonical_json({name}) IN ("));
                select.join(", ", values, bind).sql("))")
            }
            _ => select.sql(&format!("({name} IN (")).join(", ", values, bind).sql("))"),
        };
    }

    fn test_json(self, select: &mut Select, column: usize, test: &JsonTest) {
        let name = self.name(column);
        let (before, value, after) = match (self.backend, test) {
            (Backend::Postgres, JsonTest::Contains(value)) => (format!("{name} @> "), value, ""),
            (Backend::Postgres, JsonTest::IsContainedIn(value)) => {
                (format!("{name} <@ "), value, "")
            }
            (Backend::Postgres, JsonTest::HasKey(key)) => (format!("{name} ? "), key, ""),
            (Backend::Sqlite, JsonTest::Contains(value)) => {
                (format!("__contains({name}, "), value, ")")
            }
            (Backend::Sqlite, JsonTest::IsContainedIn(value)) => {
                (format!("__is_contained({name}, "), value, ")")
            }
            (Backend::Sqlite, JsonTest::HasKey(key)) => (format!("__has_key({name}, "), key, ")"),
        };
        select.sql(&before).bind(value.clone()).sql(after);
    }

    fn related(self, select: &mut Select, link: &Link, conditions: &[Condition]) {
        let alias = self.alias_within();
        let target = self.within(&link.target, &alias);
        select.sql(&format!("EXISTS (SELECT 1 FROM {}", self.linked_source(link, target)));
        target.require_all(select, conditions);
        select.sql(")");
    }

    fn count(self, select: &mut Select, count: &LinkedCount, conditions: &[Condition]) {
        let LinkedCount { link, measure, filters } = count;
        let alias = self.alias_within();
        let result = Relation::of_result(vec![Measure::count_column()]);
        self.within(&result, &alias).require_all(select.sql("(SELECT true"), conditions);

        let target = self.within(&link.target, &alias);
        let (value, source) = (measure.sql(target), self.linked_source(link, target));
        select.sql(&format!(" FROM (SELECT {value} AS count FROM {source}"));
        target.require_all(select, filters);
        select.sql(&format!(") AS {alias})"));
    }
}

/// The least text that is greater than all which begin with `start`, if there is one.
fn first_text_past(start: &str) -> Option<String> {
    let mut text = start.to_owned();
    loop {
        if let Some(next) = (text.pop()?..=char::MAX).nth(1) {
            text.push(next);
            return Some(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_prefix_passes_over_what_is_no_character() {
        let ends = ["ab", "a\u{d7ff}", "a\u{10ffff}", "\u{10ffff}", ""].map(first_text_past);
        let expected = [Some("ac"), Some("a\u{e000}"), Some("b"), None, None];
        assert_eq!(ends.each_ref().map(Option::as_deref), expected);
    }
}
