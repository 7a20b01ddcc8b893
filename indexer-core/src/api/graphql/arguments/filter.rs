//! The argument `where`.

use supra_indexer_model::table::ColumnType;

use super::{Arguments, Given, count};
use crate::api::graphql::error::{Code, GraphqlError, Path};
use crate::api::graphql::input::Input;
use crate::api::graphql::limits::{self, Counted};
use crate::api::graphql::model::{Member, Relationship, Table};
use crate::db::column::{ClientColumn, Kind};
use crate::query::{Condition, JsonTest, LinkedCount, Measure, Pattern, Sign, Test};
use crate::value::Cell;

type Conditions = Result<Vec<Condition>, GraphqlError>;

/// A column, and its position in its relation.
type Subject<'a> = (&'a ClientColumn, usize);

impl Arguments<'_> {
    /// There are none if no filter is given.
    pub(super) fn filters_in(
        &mut self,
        given: Option<Given<'_>>,
        table: &Table,
        depth: usize,
    ) -> Conditions {
        given.map_or(Ok(Vec::new()), |(filter, path)| self.filters(table, filter, &path, depth))
    }

    /// `filter` is a `t_bool_exp`, within `depth` others.
    fn filters(&mut self, table: &Table, filter: &Input, path: &Path, depth: usize) -> Conditions {
        let depth = depth + 1;
        limits::check_depth(depth, path)?;
        self.counts.add(Counted::Conditions, 1, path)?;
        let mut conditions = Vec::new();
        for (name, value) in filter.members(path)? {
            let path = &path.member(name);
            match name.as_str() {
                "_and" => conditions.extend(self.each_filter(table, value, path, depth)?.concat()),
                "_or" => {
                    let alternatives = self.each_filter(table, value, path, depth)?;
                    conditions.push(Condition::Any(
                        alternatives.into_iter().map(Condition::All).collect(),
                    ));
                }
                "_not" => {
                    conditions
                        .push(Condition::All(self.filters(table, value, path, depth)?).negated());
                }
                _ => {
                    let member = table.members.get(name).ok_or_else(|| path.unknown(name))?;
                    conditions.extend(self.on_member(table, member, value, path, depth)?);
                }
            }
        }
        Ok(conditions)
    }

    fn each_filter(
        &mut self,
        table: &Table,
        list: &Input,
        path: &Path,
        depth: usize,
    ) -> Result<Vec<Vec<Condition>>, GraphqlError> {
        list.items(path)?.map(|(filter, path)| self.filters(table, filter, &path, depth)).collect()
    }

    fn on_member(
        &mut self,
        table: &Table,
        member: &Member,
        value: &Input,
        path: &Path,
        depth: usize,
    ) -> Conditions {
        match member {
            Member::Column(at) => {
                self.comparisons((&table.relation.columns[*at], *at), value, path)
            }
            Member::One(Relationship { target, link })
            | Member::Many(Relationship { target, link }) => {
                let target = self.use_table(*target);
                let conditions = self.filters(target, value, path, depth)?;
                Ok(vec![Condition::Related(link.clone(), conditions)])
            }
            Member::Aggregate(relationship) => {
                let counts = value.members(path)?.iter().map(|(name, value)| match name.as_str() {
                    "count" => self.on_count(relationship, value, &path.member(name), depth),
                    _ => Err(path.unknown(name)),
                });
                counts.collect()
            }
        }
    }

    /// `test` is a `t_aggregate_bool_exp_count`.
    fn on_count(
        &mut self,
        relationship: &Relationship,
        test: &Input,
        path: &Path,
        depth: usize,
    ) -> Result<Condition, GraphqlError> {
        self.counts.add(Counted::Conditions, 1, path)?;
        let target = self.use_table(relationship.target);
        let part = |name| Some((test.member(name)?, path.member(name)));
        let count = LinkedCount {
            link: relationship.link.clone(),
            measure: count(target, part("arguments"), part("distinct"))?,
            filters: self.filters_in(part("filter"), target, depth)?,
        };
        let predicate = test.member("predicate").unwrap_or(&Input::Null);
        let subject = (&Measure::count_column(), 0);
        Ok(Condition::Count(
            count,
            self.comparisons(subject, predicate, &path.member("predicate"))?,
        ))
    }

    fn comparisons(
        &mut self,
        subject: Subject<'_>,
        comparisons: &Input,
        path: &Path,
    ) -> Conditions {
        let comparisons = comparisons.members(path)?.iter();
        comparisons
            .map(|(operator, value)| {
                self.comparison(subject, operator, value, &path.member(operator))
            })
            .collect()
    }

    fn comparison(
        &mut self,
        subject: Subject<'_>,
        operator: &str,
        value: &Input,
        path: &Path,
    ) -> Result<Condition, GraphqlError> {
        if matches!(operator, "_neq" | "_nin" | "_nlike" | "_nilike") {
            let positive = operator.replacen("_n", "_", 1);
            return Ok(self.comparison(subject, &positive, value, path)?.negated());
        }
        self.counts.add(Counted::Conditions, 1, path)?;
        let (column, position) = subject;
        let is_json = column.kind == Kind::Json;
        let mut compare =
            |sign| Ok::<_, GraphqlError>(Test::Compare(sign, self.value(column, value, path)?));
        let test = match operator {
            "_gt" if !is_json => compare(Sign::Greater)?,
            "_gte" if !is_json => compare(Sign::AtLeast)?,
            "_lt" if !is_json => compare(Sign::Less)?,
            "_lte" if !is_json => compare(Sign::AtMost)?,
            "_eq" => Test::Is(self.spellings(column, value, path)?),
            "_in" => self.is_in(column, value, path)?,
            "_is_null" => Test::IsNull(value.flag(path)?),
            "_like" | "_ilike" if column.kind.is_text() => {
                return Ok(Condition::Like(position, pattern(value, operator == "_ilike", path)?));
            }
            _ if is_json => return self.on_json(subject, operator, value, path),
            _ => return Err(path.unknown(operator)),
        };
        Ok(Condition::Column(position, test))
    }

    fn is_in(
        &mut self,
        column: &ClientColumn,
        list: &Input,
        path: &Path,
    ) -> Result<Test, GraphqlError> {
        let items = list.items(path)?;
        self.counts.add(Counted::ListedValues, items.len(), path)?;
        let spellings = items.map(|(item, path)| self.spellings(column, item, &path));
        Ok(Test::In(spellings.collect::<Result<Vec<_>, _>>()?.concat()))
    }

    fn on_json(
        &mut self,
        subject: Subject<'_>,
        operator: &str,
        value: &Input,
        path: &Path,
    ) -> Result<Condition, GraphqlError> {
        let (column, position) = subject;
        let test = match operator {
            "_contains" => JsonTest::Contains(self.value(column, value, path)?),
            "_contained_in" => JsonTest::IsContainedIn(self.value(column, value, path)?),
            "_has_key" => {
                let key = ClientColumn::new(operator, Kind::String, ColumnType::Text);
                JsonTest::HasKey(self.value(&key, value, path)?)
            }
            "_has_keys_any" if value.items(path)?.len() == 0 => {
                return Ok(true_unless_null(position).negated());
            }
            "_has_keys_all" if value.items(path)?.len() == 0 => {
                return Ok(true_unless_null(position));
            }
            "_has_keys_any" => return Ok(Condition::Any(self.has_each_key(subject, value, path)?)),
            "_has_keys_all" => return Ok(Condition::All(self.has_each_key(subject, value, path)?)),
            _ => return Err(path.unknown(operator)),
        };
        Ok(Condition::Json(position, test))
    }

    fn has_each_key(&mut self, subject: Subject<'_>, keys: &Input, path: &Path) -> Conditions {
        keys.items(path)?
            .map(|(key, path)| self.comparison(subject, "_has_key", key, &path))
            .collect()
    }
}

/// A null in the JSON column at `position` meets neither this nor its negation.
fn true_unless_null(position: usize) -> Condition {
    let any_test = Condition::Json(position, JsonTest::HasKey(Cell::Text("".into())));
    Condition::Any(vec![any_test.clone(), any_test.negated()])
}

fn pattern(value: &Input, ignores_case: bool, path: &Path) -> Result<Pattern, GraphqlError> {
    let text = value.text(path)?;
    let length = text.chars().count();
    limits::at_most(limits::CHARACTERS_OF_PATTERN, "characters in a pattern", length, path)?;
    Pattern::parse(text, ignores_case).filter(|_| !text.contains('\0')).ok_or_else(|| {
        let message = r"a pattern cannot have NUL, or end in one backslash; write `\\` for that";
        path.error(Code::ParseFailed, message)
    })
}
