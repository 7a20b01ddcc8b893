//! Filters: `COLUMN=value`, `COLUMN.OPERATOR=value`, and `REFERENCE.COLUMN.OPERATOR=value`.

use supra_indexer_model::names::excerpt;

use super::{Parameters, pasted, require_order};
use crate::db::column::{ClientColumn, Kind};
use crate::query::{
    Condition, MAX_FILTERS, MAX_LISTED_VALUES, QueryError, Relation, Sign, Test, at_most,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Eq,
    Ne,
    Compare(Sign),
    In,
    Null,
    Prefix,
}

impl Operator {
    pub const ALL: [(&str, Self); 9] = [
        ("eq", Self::Eq),
        ("ne", Self::Ne),
        ("gt", Self::Compare(Sign::Greater)),
        ("gte", Self::Compare(Sign::AtLeast)),
        ("lt", Self::Compare(Sign::Less)),
        ("lte", Self::Compare(Sign::AtMost)),
        ("in", Self::In),
        ("null", Self::Null),
        ("prefix", Self::Prefix),
    ];

    fn parse(name: &str) -> Result<Self, QueryError> {
        let found = Self::ALL.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, operator)| *operator).ok_or_else(|| {
            let all = Self::ALL.map(|(name, _)| name).join("`, `");
            QueryError(format!("`{}` is not an operator; use one of `{all}`", excerpt(name)))
        })
    }

    /// Fails unless it applies to `column`.
    pub fn check(self, column: &ClientColumn) -> Result<(), QueryError> {
        let name = &column.name;
        match self {
            Self::Compare(_) => require_order(column),
            Self::In if column.kind == Kind::Json => {
                Err(QueryError(format!("`{name}` holds JSON, which `in` does not take")))
            }
            Self::Prefix if !column.kind.is_text() => {
                Err(QueryError(format!("`{name}` holds no text, so it has no prefix")))
            }
            _ => Ok(()),
        }
    }
}

/// What the name of a parameter says.
#[derive(Clone, Copy, PartialEq)]
struct Subject {
    reference: Option<usize>,
    column: usize,
    operator: Operator,
}

impl Parameters {
    /// Reads all that are left as filters on `relation`.
    pub fn into_filters(self, relation: &Relation) -> Result<Vec<Condition>, QueryError> {
        let mut filters: Vec<(Subject, Vec<String>)> = Vec::new();
        let mut listed_count = 0;
        for (name, value) in self.0 {
            let subject = Subject::parse(relation, &name)?;
            let earlier = filters.iter_mut().find(|(earlier, _)| *earlier == subject);
            match (subject.operator, earlier) {
                (Operator::In, earlier) => {
                    let values = split_list(&value);
                    listed_count += values.len();
                    match earlier {
                        Some((_, list)) => list.extend(values),
                        None => filters.push((subject, values)),
                    }
                }
                (Operator::Eq, Some(_)) => {
                    let name = &subject.column(relation).name;
                    return Err(QueryError(format!(
                        "`{name}` is given twice; for any of several values, write `{name}.in=a,b`"
                    )));
                }
                _ => filters.push((subject, vec![value])),
            }
            at_most(MAX_FILTERS, "filters", filters.len())?;
            at_most(MAX_LISTED_VALUES, "values in its lists", listed_count)?;
        }
        filters.iter().map(|(subject, values)| subject.condition(relation, values)).collect()
    }
}

/// The filter that `column` is `value`, which came as `parameter`.
pub(crate) fn filter(
    relation: &Relation,
    column: usize,
    parameter: &str,
    value: &str,
) -> Result<Condition, QueryError> {
    let named = ClientColumn { name: parameter.to_owned(), ..relation.columns[column].clone() };
    Ok(Condition::Column(column, Test::Is(pasted::all_spellings(&named, value)?)))
}

impl Subject {
    fn parse(relation: &Relation, parameter: &str) -> Result<Self, QueryError> {
        // A column of a user's own table may have a dot in its name.
        let (path, operator) = match parameter.rsplit_once('.') {
            Some(parts) if relation.position_of(parameter).is_none() => parts,
            _ => (parameter, "eq"),
        };
        let find_reference = |name: &str| {
            relation.references.iter().position(|known| known.name.eq_ignore_ascii_case(name))
        };
        if let Some((name, column)) = path.split_once('.')
            && let Some(reference) = find_reference(name)
        {
            let column = relation.references[reference].link.target.find_column(column)?;
            return Ok(Self {
                reference: Some(reference),
                column,
                operator: Operator::parse(operator)?,
            });
        }
        let is_related_column = |reference: usize| {
            relation.references[reference].link.target.position_of(operator).is_some()
        };
        if find_reference(path).is_some_and(is_related_column) && Operator::parse(operator).is_err()
        {
            return Self::parse(relation, &format!("{parameter}.eq"));
        }
        let column = relation.find_column(path)?;
        Ok(Self { reference: None, column, operator: Operator::parse(operator)? })
    }

    fn column(self, relation: &Relation) -> &ClientColumn {
        let owner = self.reference.map_or(relation, |at| &relation.references[at].link.target);
        &owner.columns[self.column]
    }

    /// Only [`Operator::In`] has other than one of `values`.
    fn condition(self, relation: &Relation, values: &[String]) -> Result<Condition, QueryError> {
        let column = self.column(relation);
        self.operator.check(column)?;
        let text = values.first().map_or("", String::as_str);
        let test = match self.operator {
            Operator::Eq => Test::Is(pasted::all_spellings(column, text)?),
            Operator::Ne => Test::NotIn(pasted::all_spellings(column, text)?),
            Operator::Compare(sign) => Test::Compare(sign, pasted::value(column, text)?),
            Operator::In => {
                let lists = values.iter().map(|text| pasted::all_spellings(column, text));
                Test::In(lists.collect::<Result<Vec<_>, _>>()?.concat())
            }
            Operator::Null => Test::IsNull(flag(&format!("{}.null", column.name), text)?),
            Operator::Prefix => Test::Prefix(pasted::prefixes(column, text)?),
        };
        let condition = Condition::Column(self.column, test);
        Ok(match self.reference {
            Some(at) => Condition::Related(relation.references[at].link.clone(), vec![condition]),
            None => condition,
        })
    }
}

/// A parameter without a value is true.
pub(super) fn flag(parameter: &str, text: &str) -> Result<bool, QueryError> {
    match &*text.trim().to_ascii_lowercase() {
        "true" | "" => Ok(true),
        "false" => Ok(false),
        _ => Err(QueryError::bad_value(parameter, text, "`true` or `false`")),
    }
}

/// The values of a JSON list of strings, or else those between the commas that are outside of `<…>`.
fn split_list(list: &str) -> Vec<String> {
    if let Ok(values) = serde_json::from_str(list) {
        return values;
    }
    let mut depth = 0_usize;
    let is_separator = |c: char| {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    list.split(is_separator).map(|value| value.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_split_outside_of_type_arguments() {
        assert_eq!(split_list("a<b, c<d,e>>, f>,g"), ["a<b, c<d,e>>", "f>", "g"]);
        assert_eq!(split_list(r#"["a, b", " <"]"#), ["a, b", " <"]);
        assert_eq!(split_list("[]"), [""; 0]);
    }
}
