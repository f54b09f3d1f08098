"""Docker and its likes. A container or an image can be made again, and a volume cannot."""

import re

from stayhand.shell.effects import Place, Use, is_known
from stayhand.shell.options import Options
from stayhand.shell.programs import Invocation, Row, apply
from stayhand.shell.state import Shell

_OWN = "-H -c -l -f -p --host --context --config --log-level --file --project-name --profile --env-file"
_RUN = (
    "-v -e -p -w -u -l -m --volume --env --publish --workdir --user --name --network --mount --platform"
    " --entrypoint --env-file --memory --cpus --add-host --label --gpus --cap-add"
)


def docker(shell: Shell, call: Invocation) -> None:
    words = call.operands
    if call.first in ("container", "image", "buildx", "compose"):  # `docker container rm` is `docker rm`
        words = Options(words[1:], _OWN, leading=True).operands
    shell.note("run", ["."])
    apply(SUBCOMMANDS, shell, "docker", words, call.stdin)


def execute(shell: Shell, call: Invocation) -> None:
    if command := call.operands[1:]:
        entry_point = call.last("--entrypoint") or call.first.partition(":")[0].rpartition("/")[2]
        is_whole = not call.has("--entrypoint") and not command[0].startswith("-")
        shell.run_elsewhere(command if is_whole else [entry_point, *command], call.stdin)


def use_image(shell: Shell, call: Invocation, use: Use = "install") -> None:
    image = re.sub(r"(?::[\w.-]{1,128})?(?:@\w+:\w+)?$", "", call.first[:300])
    registry, slash, _ = image.partition("/")
    if slash and is_known(image):  # a bare name is an official image, or one built here
        shell.effects.places.append(Place(image, use, package="." not in registry and ":" not in registry))
    shell.note("given", [mount.partition(":")[0] for mount in call.values("-v --volume")])


def build(shell: Shell, call: Invocation) -> None:
    if "://" in call.first:
        shell.contact(call.first, "install")
    else:
        shell.note("run", call.operands)


SUBCOMMANDS = (
    Row("docker run|exec", execute, _RUN, leading=True, no="docker exec a rm -r b",
        yes=("docker exec -u a b dropdb c => destroy", "docker compose -f a exec -T b dropdb c => destroy")),
    Row("docker run", use_image, _RUN, leading=True, yes="docker run -v b:/c d/e => given b", no="docker exec d b"),
    Row("docker push", lambda shell, call: use_image(shell, call, "push"), yes="docker push a/b:1 => push a/b"),
    Row("docker push", "release", yes="docker image push a/b", no="docker pull a/b"),
    Row("docker build", build, "-t -f --tag --file --platform --build-arg --label", yes="docker build -t a b => run b"),
    Row("docker build|bake", "release", when="--push", yes="docker buildx build --push .", no="docker build ."),
    Row("docker login", "credentials", yes="docker login", no="docker info"),
    Row("docker volume|secret|stack|service|system rm|remove|prune|reset", "destroy", yes="docker volume rm a",
        no=("docker volume ls", "docker image prune")),
    Row("docker rm|down", "destroy", when="-v --volumes", yes=("docker-compose -f a down -v", "docker rm -fv a"),
        no=("docker compose down", "docker rm -f a")),
    Row("docker stack deploy", "deploy", yes="docker stack deploy a", no="docker compose up"),
)  # fmt: skip
TABLE = (
    Row("docker|podman|nerdctl|docker-compose|podman-compose", docker, _OWN, leading=True,
        yes="podman --context a volume prune => destroy"),
)  # fmt: skip
