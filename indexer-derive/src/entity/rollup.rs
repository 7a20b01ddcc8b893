//! The reducer of a rollup: the rollup of one row alone, and the merging of two.
//!
//! All that can be wrong with an option has that option's span, so the compiler reports it there.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use supra_indexer_model::syntax::{Aggregate, AggregateKind, Formula, Value};
use syn::Index;
use syn::spanned::Spanned;

use super::{Traits, tuple};
use crate::shapes::{local, private};

pub(super) fn expand(traits: &Traits<'_>, formula: &Formula) -> TokenStream {
    let name = &traits.entity.item.ident;
    let reducer = match &formula.source {
        Some(source) if traits.is_valid => {
            let Formula { version, skips_errors, .. } = formula;
            let text = formula.text();
            let periods = formula.periods.iter().flat_map(|periods| &periods.seconds);
            let columns = formula.aggregates.iter().map(column_formula);
            let of_row = of_row(traits, formula, source.span());
            let merge = merge(formula);
            quote_spanned!(source.span()=> ::supra_indexer::__private::rollup::reducer::<Self, #source>(#text, &[#(#periods),*], &[#(#columns),*], #version, #skips_errors, #of_row, #merge))
        }
        _ => quote!(::supra_indexer::__private::refused()),
    };
    quote! {
        #[automatically_derived]
        impl ::supra_indexer::Rollup for #name {
            fn __reducer() -> ::supra_indexer::Reducer {
                #reducer
            }
        }
    }
}

fn column_formula(Aggregate { column, kind, value, .. }: &Aggregate) -> TokenStream {
    let private = private();
    let function = kind.name();
    let value = value.as_ref().map(Value::to_string).unwrap_or_default();
    quote!(#private::rollup::ColumnFormula { column: #column, function: #function, value: #value })
}

/// A closure that gives the rollup of one row to `add`, once for each key that the row counts under.
///
/// The closure has the span of the `source`, so that one that is no event is one error.
fn of_row(traits: &Traits<'_>, formula: &Formula, source: Span) -> TokenStream {
    let [row, add, one] = ["row", "add", "one"].map(local);
    let filter = formula.filter.iter().map(|filter| {
        let passes = local("passes");
        let value = call("passes", filter, &[]);
        quote!(let #passes = #value; if !#passes { return ::core::result::Result::Ok(()); })
    });
    let fields = formula.aggregates.iter().map(|aggregate| {
        let member = &aggregate.member;
        let value = field_of_one_row(aggregate);
        quote!(#member: #value)
    });
    let add_all = add_under_each_key(traits, formula);
    quote_spanned!(source=> |#row, #add| {
        #(#filter)*
        let #one = Self { #(#fields),* };
        #add_all
    })
}

fn field_of_one_row(Aggregate { column, kind, value, span, .. }: &Aggregate) -> TokenStream {
    let Some(value) = value else {
        return quote_spanned!(*span=> ::supra_indexer::__private::rollup::Summable::ONE);
    };
    let function = if *kind == AggregateKind::Sum { "summand" } else { "field" };
    let converted = call(function, value, &[column]);
    quote!(#converted?)
}

fn add_under_each_key(traits: &Traits<'_>, formula: &Formula) -> TokenStream {
    let private = private();
    let [add, one, key, time, period] = ["add", "one", "key", "time", "period"].map(local);
    let key_fields: Vec<_> = traits.key_fields_of(&quote!(#one)).collect();
    let Some(periods) = &formula.periods else {
        let key = tuple(key_fields.into_iter());
        return quote!(#add(&#key, &#one));
    };
    let time_of_row = match &formula.time {
        Some(value) => call("time", value, &[]),
        None => call_at(periods.span, "block_time", &[], &local("row").into_token_stream()),
    };
    let seconds = &periods.seconds;
    let [period_position, start_position] = [0, 1].map(|n| Index::from(key_fields.len() + n));
    quote! {
        let #time = #time_of_row?;
        let mut #key = (#(#key_fields,)* 0, #time);
        for #period in [#(#seconds),*] {
            #key.#period_position = ::core::convert::From::from(#period);
            #key.#start_position = #private::rollup::start_of_period(#time, #period);
            #add(&#key, &#one)?;
        }
        ::core::result::Result::Ok(())
    }
}

/// A closure that takes the rollup of later rows into that of earlier ones.
fn merge(formula: &Formula) -> TokenStream {
    let [earlier, later] = ["earlier", "later"].map(local);
    let steps =
        formula.aggregates.iter().map(|Aggregate { member, column, kind, span, .. }| {
            let function = |name| {
                let name = Ident::new(name, *span);
                quote_spanned!(*span=> ::supra_indexer::__private::rollup::#name)
            };
            let fields = quote!(&mut #earlier.#member, &#later.#member);
            let [last, min, max, sum] = ["last", "min", "max", "sum"].map(function);
            match kind {
                AggregateKind::Key | AggregateKind::First => TokenStream::new(),
                AggregateKind::Last => quote!(#last(#fields);),
                AggregateKind::Min => quote!(#min(#fields);),
                AggregateKind::Max => quote!(#max(#fields);),
                AggregateKind::Sum | AggregateKind::Count => quote!(#sum(#column, #fields)?;),
            }
        });
    quote!(|#earlier, #later| {
        #(#steps)*
        ::core::result::Result::Ok(())
    })
}

/// A call of the library's `function` with `texts`, and then `value` of the row.
fn call(function: &str, Value { ident, is_method }: &Value, texts: &[&str]) -> TokenStream {
    let row = local("row");
    let value = match is_method {
        true => quote!(#row.#ident()),
        false => quote_spanned!(ident.span()=> ::core::clone::Clone::clone(&#row.#ident)),
    };
    call_at(ident.span(), function, texts, &value)
}

/// The argument goes through a variable at `span`, so that a wrong type of it is reported there.
fn call_at(span: Span, function: &str, texts: &[&str], argument: &TokenStream) -> TokenStream {
    let function = Ident::new(function, span);
    quote_spanned!(span=> {
        let __argument = #argument;
        ::supra_indexer::__private::rollup::#function(#(#texts,)* __argument)
    })
}
