"""Programs of clusters, clouds and other services, where the general reading in `verbs` is not enough."""

from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell

_KUBE = "-n -f -l -c -o --namespace --context --kubeconfig --container"
_KUBECTL = "kubectl|oc"
_TERRAFORM = "terraform|tofu|terragrunt"


def vercel(shell: Shell, call: Invocation) -> None:
    """With no subcommand, it deploys."""
    if call.first in ("", ".", "promote", "rollback"):
        shell.act("deploy")


def remote_command(shell: Shell, call: Invocation) -> None:
    if "--" in call.args:
        shell.run_elsewhere(call.args[call.args.index("--") + 1 :], call.stdin, lasting=True)
    else:
        code = call.last("-C --command") or " ".join(call.operands)
        shell.run_elsewhere(["sh", "-c", code], call.stdin, lasting=True)


def dns_update(shell: Shell, call: Invocation) -> None:
    if {"delete", "del"} & set(call.stdin.split()):
        shell.act("destroy", call.stdin)


TABLE = (
    Row(f"{_KUBECTL} drain", "destroy", _KUBE, yes="kubectl -n a drain b", no="kubectl drain b --dry-run=client"),
    Row(f"{_KUBECTL} apply|replace", "destroy", _KUBE, when="--prune --force", yes="kubectl replace --force -f a",
        no="kubectl apply -f a"),
    Row(f"{_KUBECTL} apply|replace", "deploy", _KUBE, yes="kubectl apply -f a", no="kubectl diff -f a"),
    Row(f"{_KUBECTL} rollout|set restart|undo|image", "deploy", _KUBE, yes="kubectl set image deploy/a b=c",
        no="kubectl rollout status deploy a"),
    Row(f"{_KUBECTL} exec", remote_command, _KUBE, yes="kubectl exec a -- rm -r /data => destroy",
        no="kubectl exec a -- rm /tmp/a"),
    Row("helm|helmfile uninstall|un", "destroy", _KUBE, yes="helm -n a uninstall b", no="helm repo remove a"),
    Row("helm|helmfile install|upgrade|rollback|apply|sync", "deploy", _KUBE, yes="helm upgrade a b",
        no="helm install a b --dry-run"),
    Row("helm|oras push", "release", yes="helm push a oci://b", no="helm package a"),
    Row("argocd app sync|rollback", "deploy", yes="argocd app sync a", no="argocd app get a"),
    Row(f"{_TERRAFORM} apply", "destroy", "-destroy", when="-destroy --destroy", yes="terraform apply -destroy",
        no="terraform plan -destroy"),
    Row(f"{_TERRAFORM} apply", "deploy", yes="terraform -chdir=a apply", no="terraform plan"),
    Row(f"{_TERRAFORM} state push", "destroy", yes="terraform state push a", no="terraform state pull"),
    Row("pulumi down", "destroy", unless="--preview-only", yes="pulumi down -y", no="pulumi preview"),
    Row("pulumi|railway up", "deploy", yes="pulumi up -y", no="pulumi stack ls"),
    Row("serverless|sls|sst remove", "destroy", yes="sls remove --stage a", no="sls print"),
    Row("ansible-playbook", "deploy", unless="-C --check --syntax-check --list-tasks --list-hosts --version",
        yes="ansible-playbook a.yml", no="ansible-playbook --check a.yml"),
    Row("vercel", vercel, "-t -S --token --scope", unless="-v --version", yes="vercel --prod => deploy",
        no="vercel dev"),
    Row("heroku run", remote_command, "-a --app", yes="heroku run -a b rake db:drop => destroy", no="heroku run ls"),
    Row("fly|flyctl ssh", remote_command, "-a -C --command", when="-C --command",
        yes="fly ssh console -C 'dropdb a' => destroy", no="fly ssh console"),
    Row("vault|bao secrets|auth|audit disable", "destroy", yes="vault secrets disable a", no="vault secrets list"),
    Row("borg|restic prune|forget|compact|recreate|rdelete", "destroy", "-r --repo", unless="-n",
        yes="restic -r a prune", no="borg prune -n"),
    Row("rabbitmqctl reset", "destroy", yes="rabbitmqctl -n a reset", no="rabbitmqctl status"),
    Row("splunk clean", "destroy", yes="splunk clean all", no="splunk list index"),
    Row("kafka-consumer-groups", "destroy", when="--execute", yes="kafka-consumer-groups.sh --reset-offsets --execute",
        no="kafka-consumer-groups --reset-offsets"),
    Row("nsupdate", dns_update, yes="nsupdate <<< 'update delete a' => destroy", no="nsupdate <<< 'update add a'"),
    Row("lvremove|vgremove|pvremove|userdel|deluser", "destroy", yes="userdel -r a", no="lvremove --help"),
    Row("semantic-release|release-it|np", "release", unless="-d --version", yes="npx release-it", no="release-it -d"),
    Row("dart|flutter|pod pub|trunk publish|push", "release", yes="dart pub publish", no="dart pub get"),
    Row("railway down", "destroy", yes="railway down -y", no="railway status"),
    Row("gh-pages|surge", "deploy", yes="npx gh-pages -d a", no="surge --help"),
    Row("pastebinit|wgetpaste|gist", "make-public", yes="pastebinit a", no="gist --help"),
    Row("hf|huggingface-cli upload", "make-public", unless="--private", yes="hf upload a/b", no="hf download a/b"),
    Row("pre-commit|lefthook|husky uninstall", "skip-hooks", yes="pre-commit uninstall", no="pre-commit install"),
)  # fmt: skip
