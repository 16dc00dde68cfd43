//! A sweep as a Slurm job array, with a job that merges it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use autoassoc_api::{Error, Result};
use autoassoc_tables::{Overwrite, OwnedFiles, bytes, write_bytes};
use serde::{Deserialize, Serialize};

use super::job::Job;
use crate::Plan;
use crate::session::options::missing_shards;
use crate::store::{Access, Folder, SHARDS};

/// Slurm's default bound on array indices, for where `scontrol` does not tell.
const DEFAULT_MAX_ARRAY_SIZE: usize = 1001;
/// The runs that a shard gets, unless the user says how many shards.
const RUNS_PER_SHARD: usize = 100;

/// Within the store, since it changes with every job that is submitted.
const RECORD: &str = "submitted.json";
/// Where numerics version 1 kept it.
const EARLIER_RECORD: &str = "slurm/submitted.json";
const FROZEN: &str = "slurm/experiment.toml";
const SHARD_SCRIPT: &str = "slurm/shard.sh";
const MERGE_SCRIPT: &str = "slurm/merge.sh";

/// What to submit, and how.
pub struct Request {
    /// This program, at a path that the nodes see too.
    pub program: PathBuf,
    /// How many shards; by default, from the number of runs.
    pub shards: Option<usize>,
    /// The most shards that run at once.
    pub throttle: Option<usize>,
    /// Further arguments for `sbatch`, such as `--time=2:00:00`.
    pub sbatch_arguments: Vec<String>,
}

/// What `submit` did.
pub struct Submission {
    /// How many shards the plan has.
    pub shards: usize,
    /// The shards that were still queued or running.
    pub waiting: BTreeSet<usize>,
    /// The array's job id and its shards, if any had to be submitted.
    pub array: Option<(String, BTreeSet<usize>)>,
    /// The id of the job that merges.
    pub merge: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct JobId {
    id: String,
    cluster: Option<String>,
}

/// What earlier calls submitted.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    plan: String,
    shards: usize,
    arrays: Vec<JobId>,
    merge: Option<JobId>,
}

/// Freezes the plan in `out`, and submits the shards that are neither finished nor in the queue.
pub fn submit(plan: &Plan, out: &Path, request: &Request, overwrite: &Overwrite) -> Result<Submission> {
    let out = std::path::absolute(out).map_err(|cause| Error::writing(out, cause))?;
    if let Some(argument) = request.sbatch_arguments.iter().find(|argument| is_array_option(argument)) {
        let fix = "use --shards for the number of tasks, and --throttle for how many run at once";
        return Err(Error::input(format!("`{argument}` would make the merge job an array too; {fix}")));
    }
    let (limit, most_shards) = array_limit(&slurm("scontrol", ["show".to_owned(), "config".to_owned()])?)?;
    let folder = Folder::open(&out, Access::Shard)?;
    let record_path = folder.in_store(RECORD);
    let recorded = std::fs::read(&record_path).or_else(|_| std::fs::read(out.join(EARLIER_RECORD)));
    let mut record: Record = recorded.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    // The queue is read before the store, so that a task which ends in between is seen in one of them.
    let mut waiting = BTreeSet::new();
    let mut live = vec![];
    for array in std::mem::take(&mut record.arrays) {
        let tasks = queued_tasks(&array)?;
        live.extend((!tasks.is_empty()).then_some(array));
        waiting.extend(tasks.iter().filter_map(|task| task.parse::<usize>().ok()));
    }
    let is_same_plan = record.plan == plan.digest();
    let shards = request.shards.or(is_same_plan.then_some(record.shards));
    let shards = shards.unwrap_or(plan.run_count().div_ceil(RUNS_PER_SHARD).min(most_shards)).min(plan.run_count());
    if shards > most_shards {
        return Err(Error::input(format!("this cluster's {limit} allows {most_shards} shards; ask for no more")));
    }
    if let Some(array) = live.first().filter(|_| !is_same_plan || shards != record.shards) {
        return Err(Error::input(format!(
            "job {} is still working on another plan in this folder; wait for it, or scancel it",
            array.id
        )));
    }
    let store = folder.read_store()?;
    let missing = &missing_shards(plan, shards, |run| Job::missing(plan, &store, run).is_some()) - &waiting;

    write_scripts(plan, &out, request, shards, overwrite)?;
    folder.adopt(plan)?;
    write_bytes(&folder.in_store(SHARDS), shards.to_string())?;
    drop(folder);
    let earlier_merge = record.merge.take().filter(|merge| queued_tasks(merge).is_ok_and(|tasks| !tasks.is_empty()));
    record = Record { plan: plan.digest(), shards, arrays: live, merge: earlier_merge };
    let save = |record: &Record| write_bytes(&record_path, serde_json::to_vec_pretty(record).map_err(Error::failure)?);

    let mut array = None;
    if !missing.is_empty() {
        let throttle = request.throttle.map_or(String::new(), |most| format!("%{most}"));
        let job = sbatch(plan, &out, request, SHARD_SCRIPT, [format!("--array={}{throttle}", ranges(&missing))])?;
        array = Some((job.id.clone(), missing));
        record.arrays.push(job);
        save(&record)?;
        // The earlier merge does not wait for the new tasks.
        record.merge.take().map(|merge| slurm("scancel", merge.arguments().chain([merge.id.clone()]))).transpose()?;
    }
    let ids: Vec<&str> = record.arrays.iter().map(|array| array.id.as_str()).collect();
    let dependency = (!ids.is_empty()).then(|| format!("--dependency=afterany:{}", ids.join(":")));
    let merge = record.merge.take().map_or_else(|| sbatch(plan, &out, request, MERGE_SCRIPT, dependency), Ok)?;
    record.merge = Some(merge.clone());
    save(&record)?;
    Ok(Submission { shards, waiting, array, merge: merge.id })
}

/// Text as one word for the shell, whatever it holds.
pub fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./=:,".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn write_scripts(plan: &Plan, out: &Path, request: &Request, shards: usize, overwrite: &Overwrite) -> Result<()> {
    let word = |path: &Path| quoted(&path.to_string_lossy());
    let [program, folder, frozen] = [&request.program, out, &out.join(FROZEN)].map(word);
    let digest = plan.digest();
    let threads = r#"--jobs "${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}""#;
    let force = if overwrite.is_forced() { " --force" } else { "" };
    let mut owned = OwnedFiles::open(out, "slurm", overwrite)?;
    owned.stage(FROZEN, bytes(plan.experiment.design.to_toml()?))?;
    // The count is written out: a resubmitted array has fewer tasks than the plan has shards.
    let shard =
        format!(r#"run {frozen} --out {folder} --shard "$SLURM_ARRAY_TASK_ID/{shards}" --expect-plan {digest}"#);
    owned.stage(SHARD_SCRIPT, bytes(format!("#!/bin/sh\nexec {program} {shard} {threads}{force}\n")))?;
    owned.stage(MERGE_SCRIPT, bytes(format!("#!/bin/sh\nexec {program} merge {folder} {threads}{force}\n")))?;
    owned.commit()
}

/// Whether sbatch would read the argument as `--array`: abbreviated, or as `-a` alone or after other flags.
fn is_array_option(argument: &str) -> bool {
    const FLAGS: [char; 6] = ['H', 'O', 'Q', 's', 'v', 'W'];
    match argument.strip_prefix("--") {
        Some(long) => long.split('=').next().is_some_and(|name| name.len() >= 2 && "array".starts_with(name)),
        None => argument.strip_prefix('-').is_some_and(|short| short.trim_start_matches(FLAGS).starts_with('a')),
    }
}

fn sbatch(
    plan: &Plan,
    out: &Path,
    request: &Request,
    script: &str,
    more: impl IntoIterator<Item = String>,
) -> Result<JobId> {
    let log = if script == SHARD_SCRIPT { "shard-%A_%a.log" } else { "merge-%j.log" };
    // Logs are named from the working folder, since a % in its path would be read as a pattern.
    let fixed = [
        "--parsable".to_owned(),
        "--requeue".to_owned(),
        format!("--job-name=autoassoc-{}", plan.experiment.design.name()),
        format!("--chdir={}", out.join("slurm").display()),
        format!("--output={log}"),
    ];
    let arguments = fixed
        .into_iter()
        .chain(request.sbatch_arguments.clone())
        .chain(more)
        .chain([out.join(script).to_string_lossy().into_owned()]);
    let printed = slurm("sbatch", arguments)?;
    JobId::parse(&printed).ok_or_else(|| Error::failure(format!("sbatch printed no job id: {printed}")))
}

impl JobId {
    /// From `sbatch --parsable`, which prints `id` or `id;cluster`.
    fn parse(printed: &str) -> Option<Self> {
        let mut parts = printed.trim().lines().last()?.split(';').map(str::to_owned);
        Some(Self { id: parts.next().filter(|id| id.parse::<u64>().is_ok())?, cluster: parts.next() })
    }

    fn arguments(&self) -> impl Iterator<Item = String> {
        self.cluster.iter().map(|cluster| format!("--clusters={cluster}"))
    }
}

/// The array index of each of the job's tasks that is pending or running.
fn queued_tasks(job: &JobId) -> Result<Vec<String>> {
    // All of the user's jobs are listed, since asking for one that Slurm has forgotten is an error.
    // Without `--all`, the jobs of a hidden partition are left out.
    let states = "--states=PENDING,RUNNING,SUSPENDED,CONFIGURING,REQUEUED";
    let arguments = ["--all", "--me", "--noheader", "--array", states, "--format=%F %K"];
    let listing = slurm("squeue", job.arguments().chain(arguments.map(str::to_owned)))?;
    Ok(listing
        .lines()
        .filter_map(|line| line.trim().split_once(' '))
        .filter(|(id, _)| *id == job.id)
        .map(|(_, task)| task.to_owned())
        .collect())
}

/// The setting that bounds an array's tasks, and that bound, from what `scontrol show config` prints.
fn array_limit(configuration: &str) -> Result<(&'static str, usize)> {
    let setting = |name: &str| {
        let mut settings = configuration.lines().filter_map(|line| line.split_once('='));
        settings.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let size = setting("MaxArraySize").and_then(|size| size.parse().ok()).unwrap_or(DEFAULT_MAX_ARRAY_SIZE);
    let parameters = setting("SchedulerParameters").unwrap_or_default().to_lowercase();
    let tasks = parameters.split(',').find_map(|parameter| parameter.strip_prefix("max_array_tasks=")?.parse().ok());
    match tasks.filter(|&tasks| tasks < size).map_or(("MaxArraySize", size), |tasks| ("max_array_tasks", tasks)) {
        (_, 0) => Err(Error::failure("this cluster has job arrays turned off")),
        limit => Ok(limit),
    }
}

fn slurm(program: &str, arguments: impl IntoIterator<Item = String>) -> Result<String> {
    // These would hide our own jobs from us, or make the merge job an array.
    const MISLEADING: [&str; 3] = ["SQUEUE_", "SCANCEL_", "SBATCH_ARRAY_INX"];
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if MISLEADING.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            command.env_remove(name);
        }
    }
    let output = command.args(arguments).output();
    let output = output
        .map_err(|cause| Error::failure(format!("cannot run {program}: {cause}. `submit` needs Slurm's commands")))?;
    if !output.status.success() {
        return Err(Error::failure(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Indices as `--array` takes them, as in `0-3,7`.
pub fn ranges(indices: &BTreeSet<usize>) -> String {
    let indices: Vec<usize> = indices.iter().copied().collect();
    let range =
        |run: &[usize]| if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() };
    indices.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_id_may_name_its_cluster() {
        let job = JobId::parse("4242;north\n").unwrap();
        assert_eq!(
            (job.id.as_str(), job.arguments().collect::<Vec<_>>()),
            ("4242", vec!["--clusters=north".to_owned()])
        );
        assert!(JobId::parse("7\n").unwrap().cluster.is_none());
        assert!(JobId::parse("Submitted batch job 7").is_none());
    }

    #[test]
    fn the_lower_of_the_two_limits_on_arrays_holds() {
        let printed =
            |parameters: &str| format!("MaxArraySize            = 1001\nSchedulerParameters     = {parameters}\n");
        assert_eq!(array_limit(&printed("(null)")).unwrap(), ("MaxArraySize", 1001));
        assert_eq!(
            array_limit(&printed("sched_interval=1,max_array_tasks=40,defer")).unwrap(),
            ("max_array_tasks", 40)
        );
        assert_eq!(array_limit(&printed("max_array_tasks=5000")).unwrap(), ("MaxArraySize", 1001));
    }

    #[test]
    fn every_spelling_of_an_array_is_known() {
        assert!(["--array=0-3%2", "--array", "--arr=1", "-a", "-a0-3", "-Ha1"].into_iter().all(is_array_option));
        assert!(!["--account=a", "-Aarray", "-pa", "array", "--time=5"].into_iter().any(is_array_option));
    }

    #[test]
    fn neighbouring_indices_make_a_range() {
        assert_eq!(ranges(&[0, 1, 2, 3, 7, 9, 10].into()), "0-3,7,9-10");
    }

    #[test]
    #[cfg(unix)]
    fn the_shell_reads_a_quoted_word_back_unchanged() {
        let text = "it's $(a) `b` \"c\" \\ d";
        let output = Command::new("sh").arg("-c").arg(format!("printf %s {}", quoted(text))).output().unwrap();
        assert_eq!(output.stdout, text.as_bytes());
    }
}
