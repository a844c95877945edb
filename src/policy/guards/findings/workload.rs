//! A stored resource, and how far it has come by its own status, in the same terms for every kind.

use super::*;
use crate::policy::core::App;

/// What an operator's folder tells the findings about one of its kinds.
pub struct Profile {
    pub kind: &'static Kind,
    /// Leaves the error as it is stored.
    pub read: fn(Node<'_>) -> Progress,
    /// What it calls the pod that the others depend on, and those others.
    pub roles: [&'static str; 2],
    /// The container that the spec sizes, if a pod template sizes the others.
    pub main_container: Option<&'static str>,
    /// How to run it again once it has failed.
    pub rerun: &'static str,
}

/// Small enough to keep thousands of.
pub struct Workload {
    pub profile: &'static Profile,
    pub namespace: String,
    pub name: String,
    pub generation: i64,
    pub progress: Progress,
    pub since: Timestamp,
    pub created_at: Timestamp,
    pub deleted_at: Option<Timestamp>,
    /// Only while it is being deleted.
    pub finalizers: Vec<String>,
    /// Where to make a change, if one that is made on the object would be undone.
    pub edit_elsewhere: Option<String>,
}

#[derive(Default)]
pub struct Progress {
    pub phase: Phase,
    /// The operator's word for it. Empty before the operator has written one.
    pub state: String,
    pub since: Option<Timestamp>,
    pub error: Option<String>,
    /// The error is the operator's verdict on the spec.
    pub is_rejected: bool,
    /// The one step that helps, where correcting the error's cause does not.
    pub cure: Option<Box<Fix>>,
    /// When an edit was made that the operator has yet to act on.
    pub unapplied_since: Option<Timestamp>,
    /// For each role.
    pub sizing: [Sizing; 2],
    /// The leading pod's latest, which may be gone.
    pub death: Option<Box<Death>>,

    /// What the operator's own findings need beside all this.
    pub model: Option<std::sync::Arc<dyn std::any::Any + Send + Sync>>,
}

/// What a spec gives the pods of one role.
#[derive(Default)]
pub struct Sizing {
    /// Where it sets their memory.
    pub field: &'static str,
    /// What else to try, as the rest of a sentence.
    pub otherwise: &'static str,
    pub max_heap: Option<Box<MaxHeap>>,
}

/// An `-Xmx` in the spec.
pub struct MaxHeap {
    /// The key or variable that holds it.
    pub place: &'static str,
    pub remedy: String,
}

impl Sizing {
    pub fn at(field: &'static str, otherwise: &'static str) -> Self {
        Self {
            field,
            otherwise,
            max_heap: None,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub enum Phase {
    Running,
    /// It is not meant to run: suspended, finished, or no job at all.
    #[default]
    Idle,
    /// On its way from one state to another.
    Passing,
    /// The same, and the operator has met an error on the way.
    Retrying,
    Failed,
    RolledBack,
    /// It failed, and is kept only as a record. Those pile up.
    EndedInFailure,
}

/// Who will read what is found.
#[derive(Clone, Copy)]
pub enum Audience {
    /// Can read the object's status anyway.
    Caller,
    /// Of Events, annotations, logs and records.
    Anyone,
}

impl Progress {
    pub fn new(phase: Phase, state: &str, error: Node) -> Self {
        Self {
            phase,
            state: state.into(),
            error: error.as_string(),
            ..Self::default()
        }
    }
}

impl Workload {
    pub fn read(profile: &'static Profile, object: Node, audience: Audience) -> Self {
        let (metadata, mut progress) = (object.get("metadata"), (profile.read)(object));
        if object.at("spec.suspend").is_true() {
            progress.phase = Phase::Idle;
        }
        progress.state = text::shown(&progress.state, 64);
        let error = progress.error.filter(|error| !error.trim().is_empty());
        progress.is_rejected = error.as_deref().is_some_and(free_text::rejects_spec);
        progress.error = error.map(|error| match audience {
            Audience::Caller => free_text::root_cause(&error, object.get("spec")),
            Audience::Anyone => free_text::class_and_reading(&error),
        });
        let since = progress.since.or_else(|| written_at(object, "f:status"));
        let created_at = metadata.time("creationTimestamp").unwrap_or_default();
        let deleted_at = metadata.time("deletionTimestamp");
        Self {
            profile,
            namespace: metadata.text("namespace").into(),
            name: metadata.text("name").into(),
            generation: metadata.get("generation").as_i64().unwrap_or_default(),

            progress,
            since: since.unwrap_or(created_at),
            created_at,
            deleted_at,
            finalizers: deleted_at.map_or(Vec::new(), |_| metadata.get("finalizers").strings()),
            edit_elsewhere: edit_elsewhere(profile.kind, object),
        }
    }

    pub fn is_held_by_operator(&self) -> bool {
        self.finalizers
            .iter()
            .any(|name| name.contains(self.profile.kind.group))
    }

    pub fn should_run(&self) -> bool {
        self.progress.phase != Phase::Idle && self.deleted_at.is_none()
    }
}

pub fn written_at(object: Node, part: &str) -> Option<Timestamp> {
    let writes = object.at("metadata.managedFields").items();
    writes
        .filter(|it| it.get("fieldsV1").get(part).is_set())
        .filter_map(|it| it.time("time"))
        .max()
}

fn edit_elsewhere(kind: &Kind, object: Node) -> Option<String> {
    let owner = object.at("metadata.ownerReferences").first();
    if owner.text("apiVersion").starts_with(kind.group) {
        let kind = owner.text("kind");
        return Some(format!(
            "Make any change in the template of its {kind}, and in Git if that comes from there"
        ));
    }
    let tool = App::in_git(object)?.tool_name();
    Some(format!(
        "{tool} manages it, so make any change in its manifest in Git"
    ))
}
