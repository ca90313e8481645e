"""Chromium and Firefox as they are shipped, through WebDriver."""

from contextlib import suppress

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.ray_nodes import wait_until

PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
# Browsers reach loopback directly. All else goes to this proxy, which is not there.
_NO_NETWORK = {"proxyType": "manual", "httpProxy": "127.0.0.1:9", "sslProxy": "127.0.0.1:9"}


def launch(name, program, driver, downloads):
    """Given its `driver`, Selenium looks for none on the network."""
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location = program
    options.proxy = webdriver.Proxy(_NO_NETWORK)
    options.add_argument("--headless")
    if name == "chromium":
        options.add_argument("--no-sandbox")
        options.add_argument("--disable-background-networking")
        options.add_argument("--disable-dev-shm-usage")
        options.add_argument("--disable-features=BackForwardCache")
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        return webdriver.Chrome(options, webdriver.ChromeService(driver))
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.sessionhistory.max_total_viewers", 0)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


class Tab:
    """What a person does with a page. Each step waits for what it needs. `within` is a CSS selector."""

    def __init__(self, driver, downloads):
        self.driver = driver
        self.downloads = downloads
        self.run = driver.execute_script

    def open(self, url):
        self.driver.get("about:blank")  # or else the page would go on with its last state
        self.driver.get(url)
        self.run(
            "window.faults = [];"
            "for (const kind of ['error', 'unhandledrejection', 'securitypolicyviolation'])"
            "  addEventListener(kind, (it) => faults.push(`${it.message ?? it.reason ?? it.blockedURI}`));"
        )

    def emulate(self, *, width=0, media=""):
        """Chromium alone can be narrower than its smallest window, or show a page as it is printed."""
        metrics = {"width": width, "height": 0, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})

    def texts(self, selector):
        """Of those elements that are shown."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())"
        return self.run(f"return {shown}.map((each) => each.innerText)", selector)

    def wait_for(self, words, within="body"):
        try:
            wait_until(lambda: any(words in each for each in self.texts(within)), seconds=90)
        except AssertionError:
            raise AssertionError(f"{words!r} is not in {self.texts(within) or self.texts('body')}") from None

    def find(self, xpath, within="body"):
        def shown():
            with suppress(StaleElementReferenceException):
                outer = self.driver.find_elements(By.CSS_SELECTOR, within)
                found = (each for one in outer for each in one.find_elements(By.XPATH, xpath))
                return next((each for each in found if each.is_displayed()), None)

        element = wait_until(shown, seconds=90, what=xpath)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def button(self, name, within="body"):
        return self.find(f'.//*[self::button or self::a][normalize-space()="{name}"]', within)

    def press(self, name, within="body"):
        self.button(name, within).click()

    def field(self, label, within="body"):
        control = "*[self::input or self::select or self::textarea]"
        labelled = f'.//label[starts-with(normalize-space(), "{label}")]/{control}'
        return self.find(f'{labelled} | .//*[@aria-label="{label}"]', within)

    def fill(self, label, text):
        (field := self.field(label)).clear()
        field.send_keys(text)

    def choose(self, label, value, within="body"):
        Select(self.field(label, within)).select_by_value(value)

    def upload(self, selector, *files):
        self.driver.find_element(By.CSS_SELECTOR, selector).send_keys("\n".join(map(str, files)))

    def in_the_report(self, selector):
        """The `texts` of the report in the page's frame, once it has any."""
        found = "document.querySelector('iframe')?.contentDocument.querySelectorAll(arguments[0]) ?? []"
        script = (
            f"return [...{found}].filter((each) => each.checkVisibility()).map((each) => each.textContent)"
        )
        wait_until(lambda: self.run(script, selector) or self.texts("#reporting [role=alert]:not(:empty)"))
        return self.run(script, selector) or self.texts("#reporting [role=alert]")
