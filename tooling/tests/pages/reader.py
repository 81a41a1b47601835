"""What a person does with a page, and sees of it."""

from selenium.webdriver import ActionChains, Keys

from support import wait_until

PHONE, DESKTOP = 360, 1100


class Reader:
    def __init__(self, driver):
        self.driver, self.ask = driver, driver.execute_script

    def open(self, address, width=DESKTOP):
        self.width = width
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width == PHONE}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.get(address if isinstance(address, str) else address.as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def follow(self, text):
        self.driver.find_element("partial link text", text).click()

    def texts(self, selector):
        """Of those that are shown."""
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.ask(
            f"return {found}.filter(e => e.checkVisibility()).map(e => e.innerText)", selector
        )

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def click_at(self, element, share):
        """So far along it, from 0 to 1."""
        self.ask("arguments[0].scrollIntoView({block: 'center'})", element)
        offset = round(element.rect["width"] * (share - 0.5))
        ActionChains(self.driver).move_to_element_with_offset(element, offset, 0).click().perform()

    def copied_by(self, button):
        """What then pastes into the search field."""
        button.click()
        wait_until(lambda: button.text == "Copied", 30)
        field = self.find("[name=q]")
        field.send_keys(Keys.CONTROL, "v")
        return field.get_property("value")

    def fits_the_screen(self):
        return self.ask("return document.documentElement.scrollWidth") <= self.width
