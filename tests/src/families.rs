//! Generators of programs, at any size, that take a naive solver exponential time.

/// A program that is parameterized by a size, and a goal to prove in it.
pub struct Family {
    pub name: &'static str,
    /// The default size, at which the goal must be fast: a recursion limit, or an item count.
    pub size: usize,
    pub verdict: &'static str,
    generate: fn(usize) -> String,
    pub goal: &'static str,
}

pub const FAMILIES: &[Family] = &[
    Family::overflowing("a cycle at each level", "W<_>: Trait", |limit| {
        with_recursion_limit(limit, "impl<T> Trait for W<W<T>> where W<T>: Trait, W<T>: Trait {}")
    }),
    Family::overflowing("a variable that doubles", "W<_>: Trait", |limit| {
        with_recursion_limit(
            limit,
            "impl<T, U> Trait for W<(W<T>, W<U>)> where W<T>: Trait, W<U>: Trait {}",
        )
    }),
    Family::overflowing("a coinductive fixpoint at each level", "W<_>: Step", |limit| {
        let program = "
            #![feature(rustc_attrs)]
            #[rustc_coinductive] trait Step {}
            #[rustc_coinductive] trait Helper {}
            struct W<T>(T);
            impl<T> Step for W<W<T>> where Self: Helper, W<T>: Step {}
            impl<T> Helper for W<T> where T: Helper, Self: Step {}";
        format!("#![recursion_limit = \"{limit}\"]{program}")
    }),
    Family::overflowing("a coinductive variable that doubles", "W<_>: Step", |limit| {
        let program = "
            #![feature(rustc_attrs)]
            #[rustc_coinductive] trait Step {}
            struct W<T>(T);
            impl<T, U> Step for W<(W<T>, W<U>)> where W<T>: Step, W<U>: Step {}";
        format!("#![recursion_limit = \"{limit}\"]{program}")
    }),
    Family {
        verdict: "ambiguous",
        ..Family::overflowing("a growing impl among several", "W<_>: Trait", |limit| {
            let impls = "
            trait Never {}
            trait Other {}
            impl<T> Trait for W<T> where W<W<T>>: Trait, W<T>: Never {}
            impl<T: Other> Trait for T {}
            impl<T: Other + Trait> Other for W<T> {}
            impl Other for () {}";
            with_recursion_limit(limit, impls)
        })
    },
    Family::overflowing("bounds that grow three ways", "W<u8>: Trait", |limit| {
        let bounds = "W<Box<T>>: Trait, W<Vec<T>>: Trait, W<(T, T)>: Trait";
        with_recursion_limit(limit, &format!("impl<T> Trait for W<T> where {bounds} {{}}"))
    }),
    Family::overflowing("a projection that grows", "(): Next<u8, Is = u8>", |limit| {
        projection_program(limit, "<() as Next<(T,)>>::Is")
    }),
    Family::overflowing("a projection that grows and branches", "(): Next<u8, Is = _>", |limit| {
        projection_program(limit, "(<() as Next<W<T>>>::Is, <() as Next<(T, T)>>::Is)")
    }),
    Family {
        name: "aliases that double",
        size: 60,
        verdict: "no",
        goal: "Last: Clone + Send + Copy",
        generate: |count| {
            let aliases = (0..count).map(|n| format!("type A{} = (A{n}, A{n});\n", n + 1));
            let aliases: String = aliases.collect();
            let limit = 128.max(count * 2);
            format!(
                "#![recursion_limit = \"{limit}\"]\ntype A0 = String;\n{aliases}type Last = A{count};"
            )
        },
    },
    Family {
        name: "recursive structs, the first not `Sync`",
        size: 300,
        verdict: "no",
        goal: "S1: Sync",
        generate: |count| recursive_structs(count, 0),
    },
    Family {
        name: "recursive structs, the last not `Sync`",
        size: 300,
        verdict: "no",
        goal: "S0: Sync",
        generate: |count| recursive_structs(count, count - 1),
    },
    Family {
        name: "recursive structs, all `Send`",
        size: 300,
        verdict: "yes",
        goal: "S0: Send",
        generate: |count| recursive_structs(count, 0),
    },
];

impl Family {
    pub fn generate_program(&self, size: usize) -> String {
        (self.generate)(size)
    }

    const fn overflowing(
        name: &'static str,
        goal: &'static str,
        generate: fn(usize) -> String,
    ) -> Self {
        Self { name, size: 128, verdict: "overflow", generate, goal }
    }
}

fn with_recursion_limit(limit: usize, impls: &str) -> String {
    format!("#![recursion_limit = \"{limit}\"]\ntrait Trait {{}}\nstruct W<T>(*const T);\n{impls}")
}

fn projection_program(limit: usize, value: &str) -> String {
    let declared = "trait Next<T> { type Is; }";
    with_recursion_limit(
        limit,
        &format!("{declared}\nimpl<T> Next<T> for () {{ type Is = {value}; }}"),
    )
}

/// Generates `count` mutually recursive structs. The one at `cell_index` ends with a `Cell`.
fn recursive_structs(count: usize, cell_index: usize) -> String {
    let structs = (0..count).map(|n| {
        let [a, b, c] = [n + 1, n * 7 + 3, n * 13 + 5].map(|other| other % count);
        let last = if n == cell_index { "std::cell::Cell<u8>" } else { "u8" };
        format!("struct S{n} {{ a: Box<S{a}>, b: Box<S{b}>, c: Vec<S{c}>, last: {last} }}\n")
    });
    format!("#![recursion_limit = \"{}\"]\n{}", count * 4, structs.collect::<String>())
}
