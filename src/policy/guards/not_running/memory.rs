//! What to do about a container that runs out of memory, given what its spec says.

use super::deaths::Death;

/// What a spec gives the pods of one role.
#[derive(Default)]
pub struct Sizing {
    /// Where it sets their memory.
    pub field: &'static str,
    /// What else to try.
    pub otherwise: &'static str,
    /// The container that `field` sizes, if the pod template sizes the others.
    pub container: Option<&'static str>,
    /// An `-Xmx` in the spec.
    pub max_heap: Option<Box<MaxHeap>>,
}

pub struct MaxHeap {
    pub size: String,
    /// The key or variable that holds it.
    pub place: &'static str,
    /// It is below the container's memory.
    pub fits: bool,
}

impl Sizing {
    pub fn at(field: &'static str, otherwise: &'static str) -> Self {
        Self {
            field,
            otherwise,
            ..Self::default()
        }
    }

    pub fn remedy(&self, death: &Death) -> String {
        let Self {
            field, otherwise, ..
        } = self;
        let limit = death
            .exit
            .memory_limit
            .as_ref()
            .map(|limit| format!(". The container's limit is {limit}"));
        let advice = match self.max_heap.as_deref() {
            _ if self
                .container
                .is_some_and(|sized| sized != &*death.container) =>
            {
                "Raise this container's memory limit in the podTemplate".into()
            }
            Some(MaxHeap {
                size,
                place,
                fits: false,
            }) => {
                format!(
                    "The -Xmx of {size} in {place} does not fit the container: remove it, or raise {field}"
                )
            }
            Some(MaxHeap { size, place, .. }) => {
                format!(
                    "Raise {field}, or remove the -Xmx of {size} from {place}, which leaves too little room beside the heap"
                )
            }
            None => format!("Raise {field}{otherwise}"),
        };
        advice + &limit.unwrap_or_default()
    }
}
