def test_the_tab_names_the_cause_and_races_the_fix(start):
    user = start("classic-rmsprop")
    panel = user.window.panel.diagnosis
    user.tab("Side pane", "Diagnosis")
    assert "The learning rate is too large" in user.texts(panel)
    assert "With lr 0.3, the height reaches" in user.texts(panel)
    user.click("Race the fix")
    assert set(user.standings()) == {"RMSprop", "RMSprop, lr 0.3"}
    assert "Nothing is wrong" in user.texts(panel)
    user.press("Ctrl+Z")
    assert set(user.standings()) == {"RMSprop"}
    user.editor.set_optimizer(0, lr=1e-4)
    assert "too large" not in user.texts(panel)
    user.wait()
    assert "The learning rate is too small" in user.texts(panel)
    user.press("W")
    assert user.window.panel.inspector.isVisible()
