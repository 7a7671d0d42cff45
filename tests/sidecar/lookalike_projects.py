"""Real projects in which a flake and a real bug fail one test with the same signature.

MOOD is `flake`, `bug`, or empty for a pass.
"""

from typing import NamedTuple

from tests.sidecar.projects import JEST, MAVEN


class Project(NamedTuple):
    files: dict[str, str]
    report: str
    command: str
    tests: int = 1
    prepare: list[str] | None = None
    # The file that an edit moves down by some lines, and the comment that does so.
    moved: tuple[str, str] | None = None


PYTEST = Project(
    {
        "test_shop.py": """
import os, time
MOOD = os.environ["MOOD"]

def test_status():
    status = {"flake": 503, "bug": 401}.get(MOOD, 200)
    assert status == 200

def test_cause():
    if MOOD:
        cause = TimeoutError(f"after {time.time()} s") if MOOD == "flake" else KeyError("price")
        raise RuntimeError("checkout failed") from cause

def wait_for(ok):
    if not ok():
        raise TimeoutError(f"not ready on port {os.getpid()}")

def test_helper():
    ok = iter([MOOD != "flake", MOOD != "bug"]).__next__
    wait_for(ok)
    wait_for(ok)
"""
    },
    "junit.xml",
    "pytest -q -p no:cacheprovider --junitxml=junit.xml",
    tests=3,
    moved=("test_shop.py", "#"),
)

PROJECTS = {
    "pytest": PYTEST,
    "pytest-short": PYTEST._replace(command=f"{PYTEST.command} --tb=short"),
    "jest": Project(
        {
            "package.json": JEST.files["package.json"],
            "cart.test.js": """
test("total", () => {
  expect(process.env.MOOD === "flake" ? 0 : 1).toBe(1);
  expect(process.env.MOOD === "bug" ? 0 : 1).toBe(1);
});
""",
        },
        "junit.xml",
        "npm test",
        prepare=JEST.prepare,
        moved=("cart.test.js", "//"),
    ),
    "go": Project(
        {
            "go.mod": "module example.com/shop\n\ngo 1.21\n",
            "cart/cart_test.go": """package cart

import ("os"; "testing")

func TestTotal(t *testing.T) {
    if os.Getenv("MOOD") == "flake" { t.Errorf("got %d, want %d", 0, 1) }
    if os.Getenv("MOOD") == "bug" { t.Errorf("got %d, want %d", 0, 1) }
}
""",
        },
        "go.json",
        "go test -count=1 -json ./... > go.json",
        moved=("cart/cart_test.go", "//"),
    ),
    "junit5": Project(
        {
            "pom.xml": MAVEN.files["pom.xml"].replace(
                "<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2",
                "<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>"
                "<version>5.10.2",
            ),
            "src/test/java/shop/CartTest.java": """package shop;
import static org.junit.jupiter.api.Assertions.assertEquals;
class CartTest {
  @org.junit.jupiter.api.Test void total() {
    assertEquals(1, System.getenv("MOOD").equals("flake") ? 0 : 1);
    assertEquals(1, System.getenv("MOOD").equals("bug") ? 0 : 1);
  }
}""",
        },
        "target/surefire-reports/TEST-*.xml",
        "mvn -B -q test",
        moved=("src/test/java/shop/CartTest.java", "//"),
    ),
    "ctest": Project(
        {
            "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
project(shop NONE)
enable_testing()
add_test(NAME upload COMMAND sh ${CMAKE_SOURCE_DIR}/upload.sh)
""",
            "upload.sh": """echo "started as $$"
case $MOOD in flake) echo "port in use";; bug) echo "checksum wrong";; *) exit 0;; esac
exit 1
""",
        },
        "build/junit.xml",
        "ctest --test-dir build --output-junit junit.xml",
        prepare=["cmake", "-B", "build", "."],
    ),
}
