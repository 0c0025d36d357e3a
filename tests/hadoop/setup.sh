# shellcheck shell=bash
# Sourced. Fetches Hadoop's client jars and compiles this folder into target/hadoop, when needed.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
home=$here/../../target/hadoop

if ! cmp -s "$here/pom.xml" "$home/pom.xml"; then
    rm -rf "$home"
    mvn --quiet --batch-mode --file "$here/pom.xml" dependency:copy-dependencies \
        -DoutputDirectory="$home/jars" >&2
    cp "$here/pom.xml" "$home/"
fi
for source in "$here"/*.java; do
    if [[ $source -nt $home/classes/$(basename "$source" .java).class ]]; then
        javac -proc:none -cp "$home/jars/*" -d "$home/classes" "$source"
    fi
done

hadoop() {
    java -Dorg.slf4j.simpleLogger.defaultLogLevel=error -cp "$home/classes:$home/jars/*" "$@"
}
