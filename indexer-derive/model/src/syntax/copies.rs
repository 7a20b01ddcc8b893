//! Fields with `copy`, which give a value inside a nested struct a column of its own.

use super::attributes::Options;
use super::nested::member_name;
use super::{Errors, Field, Name};
use crate::names::{is_word, suggest};

/// Names each copy by its path, so that a migration sees a copy of something else as another field.
pub(super) fn name_and_check(fields: &mut [(Field, Options)], errors: &mut Errors) {
    let originals = fields.iter().filter(|(field, _)| !field.is_copy());
    let originals = Vec::from_iter(originals.map(|(field, _)| field.rust_name().text));
    let mut copied = Vec::new();
    for (field, options) in fields {
        let Some(path) = &field.copy_of else { continue };
        let names = Vec::from_iter(path.iter().map(|member| member_name(member, &field.ty)));
        let Name { text: outermost, span } = &names[0];
        let text = Vec::from_iter(names.iter().map(|name| &*name.text)).join(".");

        if !originals.contains(outermost) {
            let help = suggest(outermost, originals.iter().map(String::as_str));
            errors
                .add(*span, format!("there is no field `{outermost}` to copy from\nhelp: {help}"));
        } else if !names.iter().all(|name| is_word(&name.text)) {
            errors.add(*span, "the names in `copy` must be ASCII\nhelp: rename that field");
        } else if copied.contains(&text) {
            errors.add(*span, format!("`{text}` is copied twice\nhelp: remove one"));
        } else if field.is_trailing || options.rename.is_some() || options.account.is_some() {
            let help = "remove `rename`, `trailing` or `account`";
            errors.add(*span, format!("a copy is not read from the chain\nhelp: {help}"));
        }
        field.on_chain = Name { text: text.clone(), span: *span };
        copied.push(text);
    }
}
