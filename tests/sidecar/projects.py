"""Small real projects. The words in MOOD decide what goes wrong in a run.

flake: one test times out. break: another fails. crash: the runner's process dies.
"""

from typing import NamedTuple


class Project(NamedTuple):
    files: dict[str, str]
    report: str
    command: list[str]
    flaky: str
    broken: str
    flaky_file: str
    prepare: list[str] | None = None
    # The flag that stops the run at its first failure.
    fail_fast: str = ""


PYTEST = Project(
    {
        "tests/test_shop.py": """
import os
MOOD = os.environ.get("MOOD", "")
def test_a_stock():
    if "flake" in MOOD:
        raise TimeoutError(f"no answer on port {os.getpid()}")
def test_b_total():
    if "crash" in MOOD:
        os._exit(1)
    assert "break" not in MOOD
def test_c_sound(): pass
"""
    },
    "junit.xml",
    ["pytest", "--junitxml=junit.xml"],
    "tests.test_shop::test_a_stock",
    "tests.test_shop::test_b_total",
    "tests/test_shop.py",
    fail_fast="-x",
)

JEST = Project(
    {
        "package.json": """{
  "scripts": {"test": "jest --reporters=default --reporters=jest-junit"},
  "devDependencies": {"jest": "29.7.0", "jest-junit": "16.0.0"}
}""",
        "stock.test.js": """
test("stock answers", () => {
  if (process.env.MOOD.includes("flake")) throw new Error(`no answer on port ${process.pid}`);
});
test("sound", () => {});
""",
        "total.test.js": """
if (process.env.MOOD.includes("crash")) require("./missing");
test("total adds up", () => expect(process.env.MOOD.includes("break")).toBe(false));
""",
    },
    "junit.xml",
    ["npm", "test", "--"],
    "stock answers",
    "total adds up",
    "stock.test.js",
    prepare=["npm", "install", "--no-audit", "--no-package-lock", "--prefer-offline"],
    fail_fast="--bail",
)

GO = Project(
    {
        "go.mod": "module example.com/shop\n\ngo 1.21\n",
        "shop_test.go": """package shop

import ("os"; "strings"; "testing")

func mood(word string) bool { return strings.Contains(os.Getenv("MOOD"), word) }
func TestStock(t *testing.T) {
    if mood("flake") { t.Fatalf("no answer on port %d", os.Getpid()) }
}
func TestTotal(t *testing.T) {
    if mood("crash") { os.Exit(1) }
    if mood("break") { t.Error("the total is wrong") }
}
func TestSound(t *testing.T) {}
""",
    },
    "go.json",
    ["sh", "-c", 'go test -count=1 -json "$@" ./... > go.json', "sh"],
    "example.com/shop::TestStock",
    "example.com/shop::TestTotal",
    "shop_test.go",
    fail_fast="-failfast",
)

MAVEN = Project(
    {
        "pom.xml": """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId><artifactId>shop</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
    <scope>test</scope>
  </dependency></dependencies>
  <build><plugins><plugin>
    <artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version>
    <configuration><runOrder>alphabetical</runOrder></configuration>
  </plugin></plugins></build>
</project>""",
        "src/test/java/shop/StockTest.java": """package shop;
public class StockTest {
  @org.junit.Test public void answers() {
    if (System.getenv("MOOD").contains("flake"))
      throw new IllegalStateException("no answer on port " + System.nanoTime() % 50000);
  }
  @org.junit.Test public void sound() {}
}""",
        "src/test/java/shop/TotalTest.java": """package shop;
public class TotalTest {
  @org.junit.Test public void addsUp() {
    if (System.getenv("MOOD").contains("crash")) Runtime.getRuntime().halt(1);
    org.junit.Assert.assertFalse(System.getenv("MOOD").contains("break"));
  }
}""",
    },
    "target/surefire-reports/TEST-*.xml",
    ["mvn", "-B", "-q", "test"],
    "shop.StockTest::answers",
    "shop.TotalTest::addsUp",
    "src/test/java/shop/StockTest.java",
    fail_fast="-Dsurefire.skipAfterFailureCount=1",
)

PROJECTS = {"pytest": PYTEST, "jest": JEST, "go": GO, "maven": MAVEN}
